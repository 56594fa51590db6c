// Package wire is what the providers share: it posts a request, reads the
// answer however it comes, and says what kind of failure a failure is.
//
// A provider supplies an [Endpoint], a body and a [Decoder].
package wire

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"
	"strings"
	"time"

	"github.com/steward/steward"
)

const (
	// idleLimit is how long a server may stay silent. A local model reading a
	// long prompt, or a hosted one reasoning unseen, can take minutes.
	idleLimit = 10 * time.Minute
	// drainLimit is how long to wait for the end of the body once the reply is
	// whole. All that it buys is a connection that can be used again.
	drainLimit = 100 * time.Millisecond
)

// A Decoder assembles one reply in one API's format.
type Decoder interface {
	// Event takes the data of the next server-sent event.
	Event(data []byte) (Delta, error)
	// Whole takes the body from a server that did not stream.
	Whole(body []byte) error
	// Reply returns the reply, and whether all of it has come.
	Reply() (reply steward.Message, complete bool)
}

// A Delta is what one event added to a reply.
type Delta struct {
	Thinking string
	Text     string
	Last     bool // no event follows
}

// Stream posts body as JSON and yields what [steward.Model] asks for.
func (e Endpoint) Stream(ctx context.Context, body any, dec Decoder) iter.Seq2[steward.Event, error] {
	return func(yield func(steward.Event, error) bool) {
		reply, err := e.exchange(ctx, body, dec, func(d Delta) bool {
			return (d.Thinking == "" || yield(steward.Event{Kind: steward.EventThinking, Text: d.Thinking}, nil)) &&
				(d.Text == "" || yield(steward.Event{Kind: steward.EventText, Text: d.Text}, nil))
		})
		switch {
		case errors.Is(err, errAbandoned):
		case err != nil:
			err = e.Explain(ctx, err)
			if failure, ok := errors.AsType[*steward.APIError](err); ok {
				partial, _ := dec.Reply()
				failure.Usage = partial.Usage
			}
			yield(steward.Event{}, err)
		default:
			reply.Role, reply.Model = steward.RoleAssistant, e.Model
			yield(steward.Event{Kind: steward.EventReply, Message: &reply}, nil)
		}
	}
}

var errAbandoned = errors.New("the caller left the loop")

func (e Endpoint) exchange(ctx context.Context, body any, dec Decoder, emit func(Delta) bool) (steward.Message, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(idleLimit, func() { cancel(errStalled) })
	defer watchdog.Stop()

	resp, err := e.post(ctx, body)
	if err == nil {
		defer resp.Body.Close()
		resp.Body = http.MaxBytesReader(nil, resp.Body, maxStream)
		err = read(resp, bufio.NewReader(watchedReader{resp.Body, watchdog}), dec, emit)
	}
	if err != nil {
		if errors.Is(context.Cause(ctx), errStalled) && !errors.Is(err, errAbandoned) {
			err = &steward.APIError{Message: errStalled.Error(), Temporary: true}
		}
		return steward.Message{}, err
	}
	watchdog.Reset(drainLimit)
	_, _ = io.Copy(io.Discard, resp.Body) // a failure costs only the connection
	reply, _ := dec.Reply()
	return reply, nil
}

var errStalled = errors.New("the server sent nothing for ten minutes")

// A watchedReader runs the watchdog only while it waits for the server, so
// that a slow consumer is not taken for a stall.
type watchedReader struct {
	r        io.Reader
	watchdog *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.watchdog.Reset(idleLimit)
	defer w.watchdog.Stop()
	return w.r.Read(p)
}

// read gives dec a complete reply, or fails. It goes by the body's first
// byte, because proxies often get the content type wrong.
func read(resp *http.Response, body *bufio.Reader, dec Decoder, emit func(Delta) bool) error {
	if resp.StatusCode/100 != 2 {
		text, _ := io.ReadAll(io.LimitReader(body, 1<<20)) // the status stands even if the body is cut
		return refusal(resp, text)
	}
	first, err := peek(body)
	if err != nil {
		return cutOff(err)
	}
	if !strings.ContainsRune("{[<", first) {
		return readEvents(body, resp.Header.Get("Content-Type"), dec, emit)
	}
	text, err := io.ReadAll(io.LimitReader(body, maxBody+1))
	if err != nil {
		return cutOff(err)
	}
	if len(text) > maxBody {
		return tooLarge(maxBody)
	}
	return readWhole(text, dec, emit)
}

// peek skips white space and returns the character that comes next.
func peek(body *bufio.Reader) (rune, error) {
	for {
		r, _, err := body.ReadRune()
		if err != nil {
			return 0, err
		}
		if !strings.ContainsRune(" \t\r\n"+byteOrderMark, r) {
			return r, body.UnreadRune()
		}
	}
}

func readEvents(body io.Reader, contentType string, dec Decoder, emit func(Delta) bool) error {
	isStream := strings.HasPrefix(contentType, "text/event-stream")
	end := io.EOF
	for ev, err := range events(body) {
		if err != nil {
			end = err
			break
		}
		isStream = true
		if ev.name == "error" || bytes.HasPrefix(ev.data, []byte("[{")) {
			return Reported(ev.data)
		}
		if ev.name == "ping" {
			continue
		}
		delta, err := dec.Event(ev.data)
		if err != nil {
			return garbled(err)
		}
		if !emit(delta) {
			return errAbandoned
		}
		if delta.Last {
			break
		}
	}
	if _, complete := dec.Reply(); complete {
		return nil
	}
	switch {
	case errors.Is(end, bufio.ErrTooLong):
		return tooLarge(maxBody)
	case is[*http.MaxBytesError](end):
		return tooLarge(maxStream)
	case !isStream && errors.Is(end, io.EOF):
		return notAReply("")
	}
	return cutOff(end)
}

func readWhole(body []byte, dec Decoder, emit func(Delta) bool) error {
	if body[0] == '{' {
		if err := dec.Whole(body); err != nil {
			return garbled(err)
		}
	}
	reply, complete := dec.Reply()
	if !complete {
		if c := readComplaint(body); c.isError {
			return Reported(body)
		}
		return notAReply(describe(body))
	}
	whole := Delta{Text: reply.Text()}
	for _, p := range reply.Parts {
		if p.Kind == steward.PartThinking {
			whole.Thinking += p.Text
		}
	}
	if !emit(whole) {
		return errAbandoned
	}
	return nil
}
