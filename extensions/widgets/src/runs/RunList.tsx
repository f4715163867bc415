import { useContext, useState } from "react";
import type { Filters, RunListState, RunRow } from "../generated/widgets/runs/run_list";
import { Chip, Search, Select, Toggle } from "../shared/controls";
import { counted, elapsed } from "../shared/format";
import { Link, Navigation } from "../shared/host";
import { Button, Empty, Header, Pager, Status } from "../shared/parts";
import { Narrow, Table, When, Wide } from "../shared/Table";
import type { ViewProps } from "../shared/view";
import { WarningTag } from "../shared/warnings";
import "./runs.css";

export function RunList({ state, send }: ViewProps<RunListState>) {
  const filtered = Object.values(state.filters).some(Boolean);
  const open = useContext(Navigation);
  // They stay ticked across pages and filters. A third one takes the place of the first.
  const [picked, setPicked] = useState<RunRow[]>([]);
  const isPicked = (run: RunRow) => picked.some(({ id }) => id === run.id);
  const pick = (run: RunRow) =>
    setPicked(isPicked(run) ? picked.filter(({ id }) => id !== run.id) : [...picked, run].slice(-2));
  const compare = () => {
    const [a, b] = [...picked].sort(
      (one, other) => Date.parse(one.started_at) - Date.parse(other.started_at),
    );
    open?.("compare-runs", { a: a?.id, b: b?.id });
  };
  return (
    <section aria-label="Runs">
      <Header title="Runs" facts={counted(state.total, filtered ? "matching run" : "run")}>
        {picked.length === 1 && <span className="ax-muted">Tick another run to compare them.</span>}
        {picked.length === 2 && <Button onClick={compare}>Compare</Button>}
        <Pager page={state} send={send} />
      </Header>
      {(filtered || state.total > 0) && <FilterBar state={state} send={send} />}
      {state.total > 0 ? (
        <Table columns={["Status", "Run", "Subject", "Started", "Took", "Id"]}>
          {state.rows.map((run) => (
            <Row key={run.id} run={run} isPicked={isPicked(run)} pick={open && (() => pick(run))} />
          ))}
        </Table>
      ) : filtered ? (
        <Empty title="No run matches these filters">{state.hint ?? "Take one away to see more."}</Empty>
      ) : (
        <Empty title="No runs yet">
          Open a notebook and press Schedule in its toolbar, or start a workflow from the Workflows tab.
        </Empty>
      )}
    </section>
  );
}

const toggled = (list: string[], item: string) =>
  list.includes(item) ? list.filter((other) => other !== item) : [...list, item];

function FilterBar({ state: { filters, counts, choices }, send }: ViewProps<RunListState>) {
  const filter = (changes: Partial<Filters>) => send("filter", changes);
  const statuses = filters.status ?? [];
  const labels = filters.labels ?? [];
  const otherLabels = choices.labels.filter((label) => !labels.includes(label));
  return (
    <div className="ax-filters ax-stack">
      <div className="ax-wrap">
        <Search
          label="Search titles, subjects and ids"
          value={filters.search}
          search={(search) => filter({ search })}
        />
        <Select
          label="Workflow"
          none="All workflows"
          value={filters.workflow ?? ""}
          options={choices.workflows}
          choose={(workflow) => filter({ workflow: workflow || null })}
        />
        {otherLabels.length > 0 && (
          <Select
            key={labels.length}
            label="Label"
            none="Label…"
            value=""
            options={otherLabels}
            choose={(label) => filter({ labels: [...labels, label] })}
          />
        )}
      </div>
      <div className="ax-wrap">
        {Object.entries(counts).map(([status, count]) => (
          <Toggle
            key={status}
            status={status}
            on={statuses.includes(status)}
            toggle={() => filter({ status: toggled(statuses, status) })}
          >
            {status}{" "}
            <span className="ax-count" data-none={count === 0}>
              {count.toLocaleString()}
            </span>
          </Toggle>
        ))}
        {filters.subject && (
          <Chip text={`subject: ${filters.subject}`} remove={() => filter({ subject: null })} />
        )}
        {labels.map((label) => (
          <Chip
            key={label}
            text={`label: ${label}`}
            remove={() => filter({ labels: toggled(labels, label) })}
          />
        ))}
      </div>
    </div>
  );
}

function Row({ run, isPicked, pick }: { run: RunRow; isPicked: boolean; pick: (() => void) | null }) {
  return (
    <tr>
      <td>
        {pick && (
          <input
            type="checkbox"
            className="ax-runs-pick"
            aria-label={`Compare ${run.title}`}
            title="Tick two runs to compare them"
            checked={isPicked}
            onChange={pick}
          />
        )}
        <Status status={run.status} />
        {run.warnings > 0 && <WarningTag title={counted(run.warnings, "warning")}>{run.warnings}</WarningTag>}
      </td>
      <Wide note={run.reason}>
        <Link to="run" args={{ run_id: run.id }} title={`${run.title}\nWorkflow: ${run.workflow}`}>
          {run.title}
        </Link>
        {run.labels.map((label) => (
          <span key={label} className="ax-tag">
            {label}
          </span>
        ))}
      </Wide>
      <Narrow title={run.subject}>
        <Link to="subject" args={{ ref: run.subject }}>
          {run.subject}
        </Link>
      </Narrow>
      <When iso={run.started_at} />
      <td className="ax-muted">{elapsed(run.started_at, run.ended_at)}</td>
      <td>
        <code className="ax-runs-id ax-clip" title={`Click to select ${run.id}`}>
          {run.id}
        </code>
      </td>
    </tr>
  );
}
