import { Alert } from "../shared/parts";
import { type Readable, useContent } from "./reading";
import "./files.css";

// The frame runs no script and has no origin. Under this policy it also loads nothing from any server.
const POLICY = "default-src 'none'; img-src data:; font-src data:; style-src 'unsafe-inline'";
const SANDBOX = "allow-popups allow-popups-to-escape-sandbox";

export function Report({ file }: { file: Readable }) {
  const { content, problem } = useContent(file, async (html) => confined(await html.text()));
  if (problem) return <Alert message={problem} />;
  return (
    <div className="ax-report" aria-busy={!content}>
      {content && (
        <iframe title={file.name} sandbox={SANDBOX} referrerPolicy="no-referrer" srcDoc={content} />
      )}
    </div>
  );
}

/** A link to the web opens beside the page. One to a file would lead to the page's own server, so it goes. */
export function confined(html: string) {
  const report = new DOMParser().parseFromString(html, "text/html");
  for (const link of report.querySelectorAll("a, area")) {
    const href = link.getAttribute("href") ?? "";
    for (const name of ["href", "xlink:href", "target", "ping"]) link.removeAttribute(name);
    if (href.startsWith("#")) {
      link.setAttribute("href", `about:srcdoc${href}`);
    } else if (/^(https?:\/\/|mailto:)/i.test(href)) {
      link.setAttribute("href", href);
      link.setAttribute("target", "_blank");
      link.setAttribute("rel", "noopener noreferrer");
    }
  }
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  return `<!doctype html>${policy}${report.documentElement.outerHTML}`;
}
