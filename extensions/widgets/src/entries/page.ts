// The inbox page of `axiom-nb serve`. It has a bundle of its own, so that a phone loads no other view.

import { start } from "../page/start";

start(document.querySelector("main") as HTMLElement);
