package mcpserve

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

// An outcome is how a run stands. Some clients show their model this in place of the text, so it says as much.
type outcome struct {
	Run           string         `json:"run"`
	Session       string         `json:"session,omitempty" jsonschema:"of an ask"`
	Status        session.Status `json:"status" jsonschema:"queued, running, waiting, sleeping, interrupted, done, failed or cancelled"`
	Answer        string         `json:"answer,omitempty" jsonschema:"the reply, the tool's result or the workflow's return value"`
	Error         string         `json:"error,omitempty"`
	Notifications []string       `json:"notifications,omitempty" jsonschema:"that a workflow has sent"`
	Waiting       []question     `json:"waiting,omitempty" jsonschema:"what the user has been asked"`
	Next          string         `json:"next,omitempty" jsonschema:"what to do, if the run has not ended"`
}

type question struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	Tool string `json:"tool"`
}

func outcomeOf(r assistant.Receipt, mask func(string) string) outcome {
	o := outcome{Run: r.ID, Status: r.Status, Error: mask(r.Error)}
	if r.Kind == assistant.KindGuest {
		o.Session = r.Session
	}
	if r.Status == session.Done {
		o.Answer = mask(r.Answer)
	}
	if r.Flow != nil {
		if o.Answer, o.Notifications = "", r.Notifications; !r.Return.IsNull() {
			o.Answer = mask(r.Return.String())
		}
	}
	// A question's text is left out: its diff may show a file that the run has not been allowed to read.
	var commands []string
	for _, q := range r.Questions {
		o.Waiting = append(o.Waiting, question{q.ID, q.Kind, q.Tool})
		if q.Kind == access.KindApproval {
			commands = append(commands, fmt.Sprintf("%s needs the user's approval (steward approve %s)", q.Tool, q.ID))
		} else {
			commands = append(commands, fmt.Sprintf("Steward has a question for the user (steward answer %s TEXT)", q.ID))
		}
	}
	later := fmt.Sprintf("call get_run with {\"run\": %q} for the outcome", r.ID)
	switch r.Status {
	case session.Done, session.Failed, session.Cancelled:
	case session.Waiting:
		o.Next = fmt.Sprintf("Not done yet: %s. It is waiting in Steward's inbox, where only the user can settle it. "+
			"Tell them, do not repeat the call, and afterwards %s.", cmp.Or(strings.Join(commands, "; "), "it needs the user"), later)
	case session.Interrupted:
		o.Next = fmt.Sprintf("Not done yet: it was interrupted. The user can go on with it (steward runs resume %s); afterwards %s.", r.ID, later)
	default:
		o.Next = fmt.Sprintf("Not done yet: it is %s. Do not repeat the call; %s.", r.Status, later)
	}
	return o
}

func (o outcome) result() *mcp.CallToolResult {
	if o.Status == session.Failed || o.Status == session.Cancelled {
		result := textResult(fmt.Sprintf("Run %s %s: %s", o.Run, o.Status, o.Error))
		result.IsError = true
		return result
	}
	result := textResult(cmp.Or(o.Next, o.Answer, "Done."))
	for _, text := range o.Notifications {
		result.Content = append(result.Content, &mcp.TextContent{Text: "Notified: " + text})
	}
	if o.Session != "" && o.Status == session.Done {
		result.Content = append(result.Content, &mcp.TextContent{Text: fmt.Sprintf("To follow up, ask with the session %q.", o.Session)})
	}
	return result
}
