import "/static/memory/graph.js";
