// Finds out what the server has, and connects the page's own controls to the workbench.

import { readRecordings } from "./recording.js";
import { getJson, useToken } from "./server.js";
import { askForToken, chooseRecording } from "./shell/dialogs.js";
import { clearNotice, notify } from "./shell/notice.js";
import { byId, toggleButton } from "./widgets/dom.js";
import { Workbench } from "./workbench.js";

async function loadCatalogue(triedToken = false) {
  try {
    return await getJson("workbench/catalogue");
  } catch (error) {
    if (error.status !== 401) throw error;
    useToken(await askForToken(triedToken));
    return loadCatalogue(true);
  }
}

function connect(workbench) {
  const file = byId("file");
  byId("watch").onclick = () => workbench.watchAnalyst();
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
    const workbench = new Workbench(await loadCatalogue());
    connect(workbench);
    workbench.followAddress();
  } catch (error) {
    notify(error.message, { "Try again": begin });
  }
}

ignoreRepeats();
begin();
