package web

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
)

// A send is the [chat.Face] of one message or command.
type send struct {
	assistant *assistant.Assistant
	from      string            // the session
	answers   map[string]string // by the key of their question
	cancel    context.CancelCauseFunc
	entrust   func(run string) error
	late      func(chatEntry) // shows what comes after the browser has had its answer; nil for a message

	mu      sync.Mutex
	told    told
	settled chan struct{} // closed once the browser has no more to wait for
}

// told is what a face has been told, until it is settled.
type told struct {
	Session  string
	Entries  []chatEntry
	Run      session.Run
	Question *access.Question
	Error    string
}

func (one *send) read(r *http.Request) (in chat.Input, _ error) {
	parts, err := r.MultipartReader()
	for err == nil {
		var part *multipart.Part
		if part, err = parts.NextPart(); err == nil {
			err = one.readPart(part, &in)
		}
	}
	switch {
	case err == io.EOF: //nolint:errorlint // a wrapped one is a body that was cut short
		return in, nil
	case errors.As(err, new(*http.MaxBytesError)):
		return in, err
	}
	return in, invalid("%v", err)
}

func (one *send) readPart(part *multipart.Part, in *chat.Input) error {
	if part.FormName() == "file" {
		if len(in.Attachments) == maxAttachments {
			return fmt.Errorf("a message can have at most %d files", maxAttachments)
		}
		attachment, err := assistant.ReadAttachment(cmp.Or(part.FileName(), "attachment"), part)
		in.Attachments = append(in.Attachments, attachment)
		return err
	}
	content, err := io.ReadAll(http.MaxBytesReader(nil, part, maxBody))
	switch value := strings.ReplaceAll(string(content), "\r\n", "\n"); part.FormName() {
	case "text":
		in.Text = value
	case "session":
		one.from = value
	case "answer":
		key, text, _ := strings.Cut(value, " ")
		one.answers[key] = text
	}
	return err
}

// tell changes what has been told, and says whether the browser was still waiting for that.
func (one *send) tell(change func(*told), last bool) bool {
	one.mu.Lock()
	defer one.mu.Unlock()
	select {
	case <-one.settled:
		return false
	default:
	}
	if change(&one.told); last {
		close(one.settled)
	}
	return true
}

func (one *send) waitedFor() bool { return one.tell(func(*told) {}, false) }

func (one *send) stopCommand() {
	if one.waitedFor() { // a run is stopped as a run
		one.cancel(errors.New("stopped"))
	}
}

func (one *send) end(ctx context.Context, err error) {
	if errors.Is(err, chat.ErrExit) {
		one.Note("To leave, close this tab. The session is kept.")
		err = nil
	}
	if shown := one.tell(func(t *told) {
		if err != nil {
			t.Error = err.Error()
		}
	}, true); !shown && err != nil {
		one.assistant.Log.InfoContext(ctx, "a message of the console ended with an error", "session", one.from, "error", err)
		one.addLate("note", err.Error())
	}
}

// Begin makes the run the daemon's, so that it goes on after a crash or an answer.
func (one *send) Begin(run session.Run) {
	if err := one.entrust(run.ID); err != nil {
		one.assistant.Log.Warn("run "+run.ID+" will not go on by itself if it is interrupted", "error", err)
	}
	one.tell(func(t *told) { t.Run = run }, true)
}

// The page gets these from the log and the board, as it does for a run of any other face.
func (*send) Show(steward.Event)      {}
func (*send) Step(assistant.Progress) {}

func (one *send) Note(text string)     { one.add("note", text) }
func (one *send) Print(text string)    { one.add("output", text) }
func (one *send) Markdown(text string) { one.add("reply", text) }
func (one *send) Switch(id string)     { one.tell(func(t *told) { t.Session = id }, false) }

func (one *send) add(kind, text string) {
	if !one.tell(func(t *told) { t.Entries = withEntry(t.Entries, chatEntry{Kind: kind, Text: text}) }, false) {
		one.addLate(kind, text)
	}
}

// addLate is for a send that is settled, so that told no longer changes.
// Of a run in this session, the conversation itself says all but a command's output.
func (one *send) addLate(kind, text string) {
	if run := one.told.Run; one.late != nil && run.ID != "" && (kind == "output" || run.Session != one.from) {
		one.late(chatEntry{Kind: kind, Text: text})
	}
}

// withEntry appends an entry, and joins output to output.
func withEntry(entries []chatEntry, entry chatEntry) []chatEntry {
	if n := len(entries); n > 0 && entry.Kind == "output" && entries[n-1].Kind == entry.Kind {
		entries[n-1].Text += "\n" + entry.Text
		return entries
	}
	return append(entries, entry)
}

// Prompter is nil once a run has begun, so that its questions wait in the inbox, and hold no goroutine.
func (one *send) Prompter() session.Prompter {
	if one.waitedFor() {
		return one.prompt
	}
	return nil
}

var errAsked = errors.New("the question has been put to the browser")

// prompt gives the request's answer, or else ends the command with its question.
// An answer counts only for the same question after the same output, since "Proceed?" alone says nothing.
func (one *send) prompt(_ context.Context, q access.Question) (answer access.Answer, _ error) {
	answered := false
	one.tell(func(t *told) {
		q.Key = fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v", q.Kind, q.Text, q.Choices, t.Entries)))
		answer.Text, answered = one.answers[q.Key]
	}, false)
	if !answered {
		one.tell(func(t *told) { t.Question = &q }, true)
		one.cancel(errAsked)
		return answer, errAsked
	}
	if answer.Denied = answer.Text == ""; q.Kind == access.KindApproval {
		answer.Text = ""
	}
	return answer, nil
}
