package servers

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/mcp"
)

// elicit puts a server's question to the user, in the way that ask_user does.
func (m *member) elicit(ctx context.Context, q mcp.Question) (mcp.Reply, error) {
	declined := mcp.Reply{Action: mcp.ActionDecline}
	desk := access.DeskOf(ctx)
	// An older server holds the call open, and so cannot wait in the inbox.
	if desk == nil || !q.Resumable && !desk.Attended() {
		m.log.WarnContext(ctx, fmt.Sprintf("nobody is here to answer MCP server %s, so its question was declined: %q", m.Name, q.Message))
		return declined, nil
	}
	heading := "The MCP server " + m.Name + " asks: " + q.Message
	if q.URL != "" {
		heading += "\nIt wants you to open " + q.URL + "\nAnswer yes once you have finished there."
	}
	if len(q.Fields) == 0 {
		answer, err := desk.Ask(ctx, heading, []string{"yes", "no"})
		if word := strings.ToLower(answer.Text); err != nil || answer.Denied || word != "yes" && word != "y" {
			return declined, err
		}
		return q.Accept(nil)
	}

	texts := map[string]string{}
	for _, field := range q.Fields {
		for complaint := ""; ; {
			answer, err := desk.Ask(ctx, heading+"\n"+describe(field)+complaint, choices(field))
			if err != nil || answer.Denied || answer.Text == declineWord {
				return declined, err
			}
			if texts[field.Name] = answer.Text; answer.Text == skipWord {
				texts[field.Name] = ""
			}
			_, wrong := mcp.Question{Fields: []mcp.Field{field}}.Accept(map[string]string{field.Name: texts[field.Name]})
			if wrong == nil {
				break
			}
			complaint = "\nThat will not do: " + wrong.Error()
		}
	}
	return q.Accept(texts)
}

const (
	skipWord    = "-"
	declineWord = "/decline"
)

func describe(field mcp.Field) string {
	text := fmt.Sprintf("%s (%s)", cmp.Or(field.Title, field.Name), cmp.Or(field.Format, string(field.Type)))
	if field.Description != "" {
		text += ": " + field.Description
	}
	hint := "Answer " + declineWord + " to refuse"
	if field.Default != "" {
		hint += `, or "` + skipWord + `" for ` + field.Default
	} else if !field.Required {
		hint += `, or "` + skipWord + `" to leave it out`
	}
	return text + "\n" + hint + "."
}

func choices(field mcp.Field) (titles []string) {
	for _, choice := range field.Choices {
		titles = append(titles, cmp.Or(choice.Title, choice.Value))
	}
	return titles
}
