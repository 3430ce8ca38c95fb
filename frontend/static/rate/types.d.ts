interface Task {
  id: string;
  edition: number;
  prompt: string;
  images: Shown[];
  inputs: Shown[];
  mask?: Shown | null;
  form: any;
  qualification: boolean;
  said?: string[];
  saidBy?: string;
  /** The answer that is being changed. */
  given?: Record<string, any> | null;
}

interface End {
  reason: string;
  message: string;
  code: string;
  url: string;
}

interface Reply {
  assignment: Task | null;
  upcoming: Task[];
  progress: { done: number; total: number | null };
  end: End | null;
  feedback?: { right: boolean; expected: string[]; text: string } | null;
  titles?: string[];
}

interface Config {
  api: string;
  study: string;
  joining: Record<string, string>;
  token: string | null;
  rater: string | null;
  arena: boolean;
  staff: boolean;
  sides: number[];
  script: string | null;
  language: string;
  /** The edition that the page holds, and that of the rater's last answer. */
  edition: number;
  read: number | null;
  /** In the form builder, the one task that it shows. */
  rehearsal?: Task;
  single?: { tasks: Task[]; back: string; began: string; csrf: string };
}

interface Choice {
  value: string | number;
  label: string;
  keys: string[];
}

/** It holds if one of the keys was answered with one of the values. */
interface Condition {
  keys: string[];
  values: Choice["value"][];
}

interface Question {
  key: string;
  text: string;
  name: string;
  choices: Choice[];
  control?: "several" | "boxes" | "text";
  image?: number;
  highlight?: [number, number];
  note?: string;
  optional?: boolean;
  not_applicable?: boolean;
  sided?: boolean;
  show_if?: Condition[];
}

/** Called each time that its question is drawn. */
type MakeControl = (context: {
  question: Question;
  tile: Tile;
  /** Its own state, as JSON. */
  work: any;
  given: any;
  /** The label for a button that goes on. */
  onward: string;
  answer(value: any): void;
  /** Call it after changing `work`. Unless `quietly`, the control is then drawn again. */
  edited(quietly?: boolean): void;
}) => Control;

interface Control {
  parts: Node[];
  /** With these, Enter is the control's own. */
  buttons?: Node[];
  /** In place of the question's. */
  text?: string;
  hint?: Node;
  /** The key that goes back one question, if it is not Backspace. */
  back?: string;
  drag?: Form["drag"];
  key?: Form["key"];
}
