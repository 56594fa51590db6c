package chart

import (
	_ "embed" // for the style sheet
	"fmt"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/awl"
)

//go:embed page.css
var pageCSS string

const page = `<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"/>
<meta name="viewport" content="width=device-width, initial-scale=1"/>
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'"/>
<title>%[1]s</title>
<style>
%[2]s</style>
</head>
<body class="awl">
<header>
<h1>%[1]s</h1>
<p>%[3]s</p>
<ul aria-label="Legend">
<li class="task">task</li>
<li class="if">branch</li>
<li class="loop">loop</li>
<li class="goal">goal, notification</li>
<li class="jump">jump</li>
<li><code>name</code> set here, read later</li>
<li>Point at a step for its full text.</li>
</ul>
</header>
<main>
%[4]s</main>
</body>
</html>
`

// Page draws s as an HTML document that runs no script and loads nothing.
func Page(s *awl.Script) string {
	g := newGraph(s)
	var inputs strings.Builder
	inputs.WriteString("Inputs:")
	for _, name := range g.inputs {
		inputs.WriteString(" <code>" + escape(name) + "</code>")
	}
	if len(g.inputs) == 0 {
		inputs.WriteString(" none")
	}
	name := filepath.Base(s.File)
	return fmt.Sprintf(page, escape(name), CSS+pageCSS, inputs.String(), draw(name, g, nil))
}
