import { start } from "../notices/ProblemsPage";

start(document.querySelector("main") as HTMLElement);
