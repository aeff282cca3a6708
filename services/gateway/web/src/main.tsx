document.body.append("pibus");
