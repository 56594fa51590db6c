package steward

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

const (
	loopWindow  = 5 // the recent calls that are compared
	loopRepeats = 3 // this many equal ones among them are an offence

	// How many replies in a row may get nowhere.
	maxEmpty  = 2
	maxCutOff = 3
	maxPauses = 5
)

// The values of [Message.Notice]. They are stored, so they never change.
const (
	noticeLoop      = "loop"
	noticeEmpty     = "empty"
	noticeConclude  = "conclude"
	noticeWrapUp    = "wrap_up"
	noticeTurnLimit = "turn_limit"
	noticeTimeLimit = "time_limit"
)

// progress is what the messages of one run say about its state.
type progress struct {
	answer Answer
	reply  Message // the latest
	open   []Call  // its calls that have no result yet
	final  bool    // a tool has ended the run
	nudged bool    // a notice has already answered the reply

	concluder string // the tool with which the run should end, if it has one
	reminded  bool   // of that tool

	recent   []string // signatures of calls
	offences int
	repeated string // the tool of an offence in the latest reply

	empty, cutOff, pauses int

	wrappingUp bool
	limit      error // why the last turn was announced
	lastTaken  bool  // and its reply has come
}

func (p *progress) observe(m Message, repeatable func(Call) bool) {
	switch m.Role {
	case RoleAssistant:
		p.observeReply(m)
		p.watchForLoop(repeatable)
	case RoleTool:
		for _, part := range m.Parts {
			if part.Result != nil {
				p.observeResult(*part.Result)
			}
		}
	case RoleUser:
		p.observeNotice(m.Notice)
	}
}

func (p *progress) observeReply(m Message) {
	p.answer.add(m)
	p.reply, p.open = m, m.Calls()
	p.nudged, p.lastTaken = false, p.limit != nil

	streak := func(n int, again bool) int {
		if again {
			return n + 1
		}
		return 0
	}
	p.pauses = streak(p.pauses, m.Stop == StopPause && len(p.open) == 0)
	p.cutOff = streak(p.cutOff, m.Stop == StopLength && len(p.open) > 0)
	p.empty = streak(p.empty, p.pauses == 0 && len(p.open) == 0 && strings.TrimSpace(p.answer.Text) == "")
}

func (p *progress) observeResult(result Result) {
	if i := slices.IndexFunc(p.open, func(c Call) bool { return c.ID == result.CallID }); i >= 0 {
		p.open = slices.Delete(p.open, i, i+1)
	}
	if result.Final && (!p.final || p.concluder != "") { // a model may correct its report
		p.final, p.answer.Text = true, result.Text
	}
}

func (p *progress) observeNotice(notice string) {
	switch notice {
	case noticeLoop, noticeEmpty:
		p.nudged = true
	case noticeConclude:
		p.nudged, p.reminded = true, true
	case noticeWrapUp:
		p.wrappingUp = true
	case noticeTurnLimit:
		p.limit = ErrTurnLimit
	case noticeTimeLimit:
		p.limit = ErrTimeLimit
	}
	p.answer.Hurried = p.wrappingUp || p.limit != nil
}

// watchForLoop counts at most one offence a reply, and then starts afresh: a
// model is not stopped for what it did before it could read the nudge.
func (p *progress) watchForLoop(repeatable func(Call) bool) {
	p.repeated = ""
	for _, call := range p.open {
		signature := signatureOf(call)
		p.recent = append(p.recent[max(0, len(p.recent)-loopWindow+1):], signature)
		repeats := 0
		for _, earlier := range p.recent {
			if earlier == signature {
				repeats++
			}
		}
		if repeats >= loopRepeats && !repeatable(call) {
			p.offences++
			p.repeated, p.recent = call.Name, nil
			return
		}
	}
}

// signatureOf is the same for calls that differ only in spacing and in the
// order of their keys.
func signatureOf(call Call) string {
	decoder := json.NewDecoder(bytes.NewReader(call.Args))
	decoder.UseNumber()
	var args any
	if decoder.Decode(&args) != nil {
		return call.Name + " " + string(call.Args)
	}
	sorted, _ := json.Marshal(args) // what was decoded can be encoded
	return call.Name + " " + string(sorted) + call.Fault
}

// answered says whether the latest reply is one with which a model stops.
func (p *progress) answered() bool {
	return p.answer.Turns > 0 && len(p.reply.Calls()) == 0 && p.empty == 0 && p.pauses == 0
}

// outcome says whether the run is over, and why if it failed.
func (p *progress) outcome() (over bool, err error) {
	incomplete := func(reason error, detail string) (bool, error) {
		return true, &IncompleteError{Reason: reason, Detail: detail}
	}
	called := len(p.reply.Calls()) > 0
	switch {
	case p.answer.Turns == 0:
		return false, nil
	case p.final:
		return true, nil
	case p.reply.Stop == StopRefusal:
		return incomplete(ErrRefused, p.reply.Detail)
	case p.reply.Stop == StopWindow:
		return incomplete(ErrContextWindow, "")
	case p.reply.Stop == StopLength && !called:
		return incomplete(ErrOutputLimit, "")
	case p.answered() && p.concluder == "":
		return true, nil
	case p.lastTaken:
		return incomplete(p.limit, fmt.Sprintf("no answer after %d turns", p.answer.Turns))
	case p.reminded && !p.nudged && !called && p.pauses == 0:
		return true, nil
	case p.offences > 1:
		return incomplete(ErrLoop, p.repeated)
	case p.empty >= maxEmpty:
		return incomplete(ErrNoProgress, "its replies were empty")
	case p.cutOff >= maxCutOff:
		return incomplete(ErrNoProgress, "its calls were cut off at the limit on output tokens")
	case p.pauses >= maxPauses:
		return incomplete(ErrNoProgress, "it kept pausing")
	}
	return false, nil
}

// due lists what the model must be told before its next turn.
func (p *progress) due(maxTurns int, late bool) []Message {
	var notices []Message
	tell := func(notice, text string) {
		notices = append(notices, Message{Role: RoleUser, Notice: notice, Parts: []Part{TextPart("[" + text + "]")}})
	}
	switch {
	case p.nudged:
	case p.repeated != "":
		tell(noticeLoop, "You have made the same call to "+p.repeated+" three times. "+
			"Use the result that you have, or try something different. If you keep repeating it, you will be stopped.")
	case p.empty > 0:
		tell(noticeEmpty, "Your reply was empty. Please answer.")
	case p.answered():
		tell(noticeConclude, "You have not called "+p.concluder+". If work is left, go on with it; otherwise call it now.")
	}

	last := " Call no more tools. Answer with what you have, and say what is left undone."
	if p.concluder != "" {
		last = " Call " + p.concluder + " now with what you have. No other tool will run."
	}
	turnsLeft := maxTurns + maxTurns/2 - p.answer.Turns
	switch {
	case p.limit != nil:
	case late:
		tell(noticeTimeLimit, "Time is up."+last)
	case turnsLeft <= 0:
		tell(noticeTurnLimit, "This is your last turn."+last)
	case p.answer.Turns >= maxTurns && !p.wrappingUp:
		tell(noticeWrapUp, fmt.Sprintf("You have reached the turn limit. Wrap up: turns left with tools: %d.", turnsLeft))
	}
	return notices
}
