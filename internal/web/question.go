package web

import (
	"html"
	"html/template"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/terminal/syntax"
)

// A questionBody is the text of an approval, laid out. Nothing of it is left out or read as Markdown.
type questionBody struct {
	Headline string
	Detail   template.HTML
}

func (s *Server) questionBody(q access.Question) questionBody {
	headline, detail, _ := strings.Cut(s.clean(q.Text), "\n")
	// A command's line may start with a minus too, so only a hunk's header begins a diff.
	var out strings.Builder
	inDiff, diff := false, syntax.NewLexer("diff")
	for line := range strings.Lines(strings.Trim(detail, "\n")) {
		class := "line"
		if inDiff = inDiff || strings.HasPrefix(line, "@@ -"); inDiff {
			if kind := diff.Line(line)[0].Kind; kind != syntax.Plain {
				class += " t-" + string(kind)
			}
		}
		out.WriteString(`<span class="` + class + `">` + html.EscapeString(line) + "</span>")
	}
	return questionBody{headline, template.HTML(out.String())} //nolint:gosec // escaped above
}
