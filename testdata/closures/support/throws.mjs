throw new Error("Broken");
