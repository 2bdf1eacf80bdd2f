// The review page. A live update skips the diff, so these scripts update whatever changes inside it.

import { keepingFocus } from "../focus.js";
import { enableComposers, placeComposers } from "./composers.js";
import { enableFiles, fileAt, show, watchAwaited } from "./files.js";
import { enableMoves } from "./moves.js";
import { enableThreads, find, placeThreads } from "./threads.js";
import { enableTicks, showTicks } from "./ticks.js";

function settle() {
  showTicks();
  placeThreads();
  placeComposers();
  watchAwaited();
}

enableFiles();
enableTicks();
enableThreads();
enableComposers();
enableMoves();
document.addEventListener("updated", settle);
document.addEventListener("unfolded", () => keepingFocus(settle));
settle();

const around = new URLSearchParams(location.search).get("around");
if (location.hash.startsWith("#thread-")) find(location.hash.slice(1));
else if (around && fileAt(around)) show(fileAt(around));
