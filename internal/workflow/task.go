package workflow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
)

var slashPair = lazy.Regexp(`(?:^|[\s("'` + "`" + `])/([\w-]+)/([\w.-]*\w)`)

// Prompt returns a task's first message. isServer says whether an MCP server has some name.
func Prompt(task awl.Assignment, isServer func(string) bool) string {
	var text strings.Builder
	fmt.Fprintf(&text, "Task: %s\n", task.Name)
	for _, field := range [][2]string{{"Goal", task.Goal}, {"Context", task.Context}, {"Constraints", task.Constraints}, {"Success", task.Success}} {
		if field[1] != "" {
			// Indented, so that no line of a variable can pose as another field.
			fmt.Fprintf(&text, "%s: %s\n", field[0], strings.ReplaceAll(field[1], "\n", "\n  "))
		}
	}
	for _, match := range slashPair().FindAllStringSubmatch(task.Goal+" "+task.Context, -1) {
		if isServer(match[1]) {
			fmt.Fprintf(&text, "\n/%s/%s is an MCP prompt: get it with execute_mcp_prompt {\"server\": %[1]q, \"prompt\": %[2]q}, and follow it.", match[1], match[2])
		}
	}
	text.WriteString("\nThis is one step of a workflow. Do only this step, and end it by calling finish_task")
	if len(task.Expose) > 0 {
		fmt.Fprintf(&text, " with these keys in values: %s. Use null for what you could not find out, and never guess", strings.Join(task.Expose, ", "))
	}
	return text.String() + ". If it cannot be done, call that with the status failed and the reason."
}

// finishSchema is the same for every task, so that they share a cached prefix.
const finishSchema = `{"type":"object","required":["status"],"properties":{` +
	`"status":{"type":"string","enum":["success","failed"]},` +
	`"values":{"type":"object","description":"what the task asks for, by name, as JSON values"},` +
	`"reason":{"type":"string","description":"why it failed"}}}`

// FinishTool returns finish_task, which passes each valid report to record.
func FinishTool(record func(context.Context, awl.Report) error) access.Tool {
	run := func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		report, err := readReport(args)
		if err != nil {
			return steward.Result{}, err
		}
		return steward.Result{Text: "Reported.", Final: true}, access.Halt(record(ctx, report))
	}
	return access.Tool{Need: access.Harmless, Rejoins: true, Explores: true, Tool: steward.Tool{
		Name: "finish_task", Description: "End this workflow task, and report how it went.",
		Schema: json.RawMessage(finishSchema), Run: run, Concludes: true,
	}}
}

func readReport(args json.RawMessage) (awl.Report, error) {
	var in struct {
		Status, Reason string
		Values         json.RawMessage
	}
	if json.Unmarshal(args, &in) != nil || in.Status != "success" && in.Status != "failed" {
		return awl.Report{}, errors.New(`status must be "success" or "failed", and reason must be text`)
	}
	report := awl.Report{Failed: in.Status == "failed", Reason: strings.TrimSpace(in.Reason)}
	if report.Failed && report.Reason == "" {
		return report, errors.New("give the reason for the failure")
	}
	if len(in.Values) > 0 && json.Unmarshal(in.Values, &report.Values) != nil {
		return report, errors.New(`values must be an object, such as {"count": 3}`)
	}
	return report, nil
}

// Complete returns the exposed values of a task that has succeeded. What it has
// not reported is sought in the JSON of its reply, and then by asking the model
// to read that reply. If that request fails, the values so far are returned too.
func Complete(ctx context.Context, model steward.Model, expose []string, reported awl.Vars, reply string) (awl.Vars, error) {
	values := maps.Clone(reported)
	if values == nil {
		values = awl.Vars{}
	}
	maps.DeleteFunc(values, func(name string, _ awl.Value) bool { return !slices.Contains(expose, name) })
	missing := func() []string {
		return slices.DeleteFunc(slices.Clone(expose), func(name string) bool { _, ok := values[name]; return ok })
	}
	maps.Copy(values, awl.Extract(reply, missing()))
	if len(missing()) == 0 || strings.TrimSpace(reply) == "" {
		return values, nil
	}

	conversation := (&steward.Agent{Model: model}).Conversation("")
	answer, err := conversation.Ask(ctx, "Read these values from the report below: "+strings.Join(missing(), ", ")+".\n"+
		"Answer with one JSON object that has those keys. Use null for any that the report does not state: never guess.\n\n"+access.Fence(reply))
	if err == nil && !strings.Contains(answer.Text, "{") {
		answer, err = conversation.Ask(ctx, "Answer again, with only the JSON object.")
	}
	for name, value := range awl.Extract(answer.Text, missing()) {
		if !value.IsNull() {
			values[name] = value
		}
	}
	return values, err
}

// Reply returns what a task said at its end: its replies since it last used a
// tool for its work, the latest first.
func Reply(messages []steward.Message) string {
	var texts []string
	for _, m := range slices.Backward(messages) {
		if m.Role != steward.RoleAssistant {
			continue
		}
		worked := slices.ContainsFunc(m.Calls(), func(c steward.Call) bool { return !strings.HasSuffix(c.Name, "finish_task") })
		if worked && len(texts) > 0 {
			break
		}
		texts = append(texts, m.Text())
	}
	return strings.TrimSpace(strings.Join(texts, "\n\n"))
}
