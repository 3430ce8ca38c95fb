interface Shown {
  url: string;
  full: string;
}

interface Task {
  id: string;
  prompt: string;
  images: Shown[];
  inputs: Shown[];
  form: any;
  qualification: boolean;
  said?: string[];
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
  models?: string[];
}

interface Config {
  api: string;
  study: string;
  joining: Record<string, string>;
  token: string | null;
  rater: string | null;
  arena: boolean;
  staff: boolean;
}

interface Tile {
  element: HTMLElement;
  /** Exactly the image's box, zoomed with it. */
  picture: HTMLElement;
  image: HTMLImageElement;
  label: HTMLElement;
  name: string;
  source: Shown;
}

/** What a module in `forms/` is given. */
interface FormContext {
  form: any;
  tiles: Tile[];
  /** The form's own state. It survives a reload and an undo. */
  draft: any;
  /** Call it after changing the draft. The form is then drawn again. */
  changed(): void;
  submit(answer: object): void;
  highlight(span: [number, number] | null): void;
}

interface Form {
  draw(): (Node | false)[];
  tap?(tile: number): void;
  /** With this, one finger draws and two move the image. Points are shares of the image. */
  drag?(from: number[], to: number[], done: boolean): void;
  key?(key: string, shift: boolean): boolean;
}
