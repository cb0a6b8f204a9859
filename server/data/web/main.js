// Finds out what the server has, and connects the page's own controls to the workbench.

import { hasUnsafeWork } from "./kept.js";
import { readRecordings } from "./recording.js";
import { getJson, getTokensFrom } from "./server.js";
import { askForToken, chooseRecording } from "./shell/dialogs.js";
import { clearNotice, notify } from "./shell/notice.js";
import { byId, toggleButton } from "./widgets/dom.js";
import { Workbench } from "./workbench.js";

function connect(workbench) {
  const file = byId("file");
  byId("watch").onclick = () => workbench.watch();
  byId("open").onclick = () => file.click();
  file.onchange = async () => {
    try {
      const recording = await chooseRecording(await readRecordings(file.files[0]));
      if (recording) workbench.watchRecording(recording);
    } catch (error) {
      notify(error.message);
    }
    file.value = "";
  };
  toggleButton(byId("as-model"), (on) => workbench.showModelText(on));
  byId("modes").disabled = false;
  onpopstate = () => workbench.followAddress();
  addEventListener("beforeunload", (event) => hasUnsafeWork() && event.preventDefault());
}

/** A double click, or a key held down, asks for one step and not for several. */
function ignoreRepeats() {
  const ignoring = (isRepeat) => (event) => {
    if (!isRepeat(event)) return;
    event.preventDefault();
    event.stopPropagation();
  };
  const main = document.querySelector("main");
  main.addEventListener("click", ignoring(({ detail, target }) => detail > 1 && target.closest("button")), true);
  main.addEventListener("keydown", ignoring(({ repeat, key, target }) => repeat && key === "Enter" && !target.matches("textarea")), true);
}

async function begin() {
  clearNotice();
  try {
    const workbench = new Workbench(await getJson("workbench/catalogue"));
    connect(workbench);
    workbench.followAddress();
  } catch (error) {
    notify(error.message, { "Try again": begin });
  }
}

getTokensFrom(askForToken);
ignoreRepeats();
begin();
