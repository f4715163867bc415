/** Commands that may ask before they act. The other end is axiom_nb/services/editing/questions.py. */
import { type ReactNode, useEffect, useRef, useState } from "react";
import type { Confirmation } from "../generated/services/editing/questions";
import { useRequest } from "./host";
import { Alert, Button } from "./parts";
import "./questions.css";

export function Question(props: {
  children: ReactNode;
  button: string;
  agree: () => void;
  cancel: () => void;
}) {
  const box = useRef<HTMLDivElement>(null);
  // The button that was pressed may be far from here.
  useEffect(() => box.current?.scrollIntoView({ block: "nearest" }), []);
  return (
    <div className="ax-question" data-status="waiting" role="alert" ref={box}>
      <div>{props.children}</div>
      <div className="ax-row ax-appearing">
        <Button tone="danger" onClick={props.agree}>
          {props.button}
        </Button>
        <Button onClick={props.cancel}>Cancel</Button>
      </div>
    </div>
  );
}

/** A question is withdrawn when `subject` changes, since it was about what the user had typed before. */
export function useQuestioned<Result extends object>(command: string, subject?: string) {
  const request = useRequest();
  const [busy, setBusy] = useState(false);
  const isSending = useRef(false);
  const [asked, setAsked] = useState<(Confirmation & { subject?: string }) | null>(null);
  const [refusal, setRefusal] = useState<string>();
  const agreed = useRef<string[]>([]);

  /** Resolves to null unless the command was carried out. `answered` is a question that the user said yes to. */
  async function send(args: object, answered?: Confirmation) {
    if (isSending.current) return null;
    isSending.current = true;
    setBusy(true);
    agreed.current = answered ? [...agreed.current, ...answered.questions] : [];
    const reply = await request(command, { ...args, agreed: agreed.current });
    isSending.current = false;
    setBusy(false);
    const result = reply.result as Result | Confirmation | null;
    const isQuestion = result !== null && "questions" in result;
    setRefusal(reply.refusal?.message);
    setAsked(isQuestion ? { ...result, subject } : null);
    return isQuestion ? null : result;
  }

  const notice = (agree: (answered: Confirmation) => void) =>
    asked && asked.subject === subject ? (
      <Question
        key={asked.questions.join()}
        button={asked.button}
        agree={() => agree(asked)}
        cancel={() => setAsked(null)}
      >
        {asked.questions.map((question) => (
          <p key={question}>{question}</p>
        ))}
      </Question>
    ) : (
      <Alert message={refusal} />
    );

  return { send, busy, notice, fail: setRefusal };
}
