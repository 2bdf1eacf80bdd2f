localStorage.setItem("proof", document.currentScript.dataset.proof);
location.replace("/inbox");
