package steward

import (
	"fmt"
	"slices"
	"strings"
)

// wellFormed turns any history into messages that the APIs accept, as
// described at [Request]. One bad message would otherwise fail every later
// request. It leaves history as it is, and what it makes of a message does not
// change as more are added, so the prompt cache keeps hitting. The exceptions
// are a refusal and a trimmed reply, which both revise what came before.
func wellFormed(history []Message) []Message {
	out := make([]Message, 0, len(history))
	ids, refused := map[string]bool{}, false
	for i, m := range history {
		switch m.Role {
		case RoleUser:
			if m.Parts = userParts(m.Parts); len(m.Parts) > 0 {
				out = append(out, m)
			}
		case RoleAssistant:
			for _, trim := range trims[:min(max(0, m.Trimmed), len(trims))] {
				out, _ = trim.apply(out)
			}
			if m.Stop == StopRefusal {
				withdraw(out, refused)
			} else {
				out = appendExchange(out, m, resultsIn(history[i+1:]), ids)
			}
			refused = m.Stop == StopRefusal
		case RoleTool:
			// Results are placed by their calls, so one without a call is dropped.
		}
	}
	if len(out) == 0 || out[0].Role != RoleUser {
		out = slices.Insert(out, 0, Message{Role: RoleUser, Parts: []Part{TextPart("[The conversation's start is missing.]")}})
	}
	return out
}

func userParts(parts []Part) []Part {
	var out []Part
	for _, p := range parts {
		switch {
		case p.Kind == PartText && !blank(p.Text):
			out = append(out, p)
		case p.Kind == PartImage && p.Image != nil && sendable(*p.Image):
			out = append(out, p)
		case p.Kind == PartImage:
			out = append(out, TextPart(imageLeftOut))
		}
	}
	return out
}

// resultsIn collects the results that come before the next reply.
func resultsIn(messages []Message) []Result {
	var results []Result
	for _, m := range messages {
		if m.Role == RoleAssistant {
			break
		}
		for _, p := range m.Parts {
			if p.Kind == PartResult && p.Result != nil {
				results = append(results, *p.Result)
			}
		}
	}
	return results
}

// appendExchange adds a reply and, if it has calls, one result for each.
func appendExchange(out []Message, reply Message, results []Result, ids map[string]bool) []Message {
	var parts, answers []Part
	for _, p := range reply.Parts {
		switch {
		case p.Kind == PartThinking, p.Kind == PartText && !blank(p.Text):
			parts = append(parts, p)
		case p.Kind == PartCall && p.Call != nil:
			var result Result
			result, results = takeResult(results, p.Call.ID)
			p.Call = soundCall(*p.Call, ids)
			result.CallID = p.Call.ID
			parts = append(parts, p)
			answers = append(answers, Part{Kind: PartResult, Result: soundResult(result)})
		}
	}
	// Reasoning that led to nothing is refused, unless the reply is to go on.
	spoke := slices.ContainsFunc(parts, func(p Part) bool { return p.Kind != PartThinking })
	if reply.Parts = parts; spoke || len(parts) > 0 && reply.Stop == StopPause {
		out = append(out, reply)
	}
	if len(answers) > 0 {
		out = append(out, Message{Role: RoleTool, Parts: answers})
	}
	return out
}

func takeResult(results []Result, id string) (result Result, rest []Result) {
	i := slices.IndexFunc(results, func(r Result) bool { return r.CallID == id })
	if i < 0 {
		return Result{IsError: true, Text: "Error: the call was interrupted, and its outcome is unknown."}, results
	}
	result = results[i]
	return result, slices.Delete(results, i, i+1)
}

func soundCall(call Call, ids map[string]bool) *Call {
	for n := len(ids); call.ID == "" || ids[call.ID]; n++ {
		call.ID = fmt.Sprintf("call_mended_%d", n)
	}
	ids[call.ID] = true
	if !validName(call.Name) {
		name := "_" + nameFrom(call.Name)
		call.Name = name[:min(len(name), maxNameLength)]
	}
	call.Args, _ = readArguments(call.Args)
	return &call
}

func soundResult(result Result) *Result {
	if slices.ContainsFunc(result.Images, func(i Image) bool { return !sendable(i) }) {
		result.Images = slices.DeleteFunc(slices.Clone(result.Images), func(i Image) bool { return !sendable(i) })
		result.Text += "\n" + imageLeftOut
	}
	if blank(result.Text) {
		result.Text = "(no text)"
	}
	return &result
}

// withdraw blanks the input that drew a refusal. Left in place, it would draw
// another whatever the user asked next. An older prompt that got no reply is
// suspected only when the model has refused again.
func withdraw(messages []Message, again bool) {
	first := unanswered(messages)
	if !again {
		first = max(first, newestPrompt(messages))
	}
	for i := first; i < len(messages); i++ {
		messages[i] = blanked(messages[i], "[Left out, because the model declined to answer it.]")
	}
}

// blanked returns a user's or a tool's message with a note for its content.
func blanked(m Message, note string) Message {
	if m.Role == RoleUser {
		m.Parts = []Part{TextPart(note)}
		return m
	}
	m.Parts = slices.Clone(m.Parts)
	for i, p := range m.Parts {
		m.Parts[i].Result = &Result{CallID: p.Result.CallID, Text: note, IsError: true}
	}
	return m
}

// unanswered returns the index of the first message after the last reply.
func unanswered(messages []Message) int {
	i := len(messages)
	for i > 0 && messages[i-1].Role != RoleAssistant {
		i--
	}
	return i
}

const imageLeftOut = "[An image was left out, because the model cannot take it.]"

func sendable(image Image) bool {
	return len(image.Data) > 0 && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType)
}

func blank(text string) bool { return strings.TrimSpace(text) == "" }
