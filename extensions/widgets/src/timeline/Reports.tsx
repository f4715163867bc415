import { useEffect, useState } from "react";
import { Missing } from "../files/previews";
import { Report } from "../files/Report";
import { useDownload } from "../files/reading";
import { useReadable } from "../files/values";
import type { SubjectReport as Published } from "../generated/widgets/timeline";
import { fileSize } from "../shared/format";
import { Link } from "../shared/host";
import { Alert, Button, Empty, Time } from "../shared/parts";

/** A subject's reports beside the one that is open, which is at first the newest. */
export function Reports({ rows }: { rows: Published[] }) {
  const [chosen, choose] = useState<Published>();
  // A report that is being read stays open when a newer one arrives.
  const open = rows.find((row) => row.step_n === chosen?.step_n) ?? chosen ?? rows[0];
  useEffect(() => choose(open), [open]);
  if (!open) {
    return (
      <Empty title="No reports">
        A notebook action that is set to publish a report adds one here each time it runs.
      </Empty>
    );
  }
  return (
    <div className="ax-reports">
      <nav aria-label="Reports, newest first">
        {rows.map((row) => (
          <button key={row.step_n} type="button" aria-current={row === open} onClick={() => choose(row)}>
            <div className="ax-clip" title={row.title}>
              {row.title}
            </div>
            <div className="ax-muted">
              <Time iso={row.created_at} /> {row.file.missing && <Missing />}
            </div>
          </button>
        ))}
      </nav>
      <OpenReport key={`${open.step_n} ${open.file.missing}`} report={open} />
    </div>
  );
}

function OpenReport({ report }: { report: Published }) {
  const file = useReadable(report.file);
  const { download, busy, problem } = useDownload(file);
  const { missing, shows_as } = report.file;
  return (
    <article className="ax-stack ax-padded" aria-label="Report">
      <div className="ax-row">
        <div className="ax-grow">
          <h4 className="ax-title">{report.title}</h4>
          <div className="ax-facts">
            <Time iso={report.created_at} />
            {!missing && <span>{fileSize(file.bytes)}</span>}
            <span>
              <Link to="run" args={{ run_id: report.run_id }}>
                Show the run
              </Link>
            </span>
          </div>
        </div>
        <Button disabled={busy || missing} onClick={download}>
          Download
        </Button>
      </div>
      <Alert message={missing ? "Its file is missing from the home. Put it back from a backup." : problem} />
      {shows_as === "report" ? (
        <Report file={file} />
      ) : (
        !missing && <div className="ax-muted">It cannot be shown here. Download it to open it.</div>
      )}
    </article>
  );
}
