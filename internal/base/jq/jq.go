// Package jq runs jq programs that nobody has vetted.
//
// A program sees only its input: no environment, files or modules. It is
// stopped when it takes too long, too much memory, or writes too much.
package jq

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/itchyny/gojq"
)

const (
	timeLimit  = 30 * time.Second
	maxProgram = 64 << 10 // the compiler recurses as deeply as a program nests
)

var errTime = fmt.Errorf("stopped after %v", timeLimit)

// A Query is a compiled program. It may be run many times, also at once.
type Query struct {
	code *gojq.Code
	limits
}

// limits are those that a program reaches only by working its way up to them.
type limits struct {
	results int
	growth  uint64 // of the heap, in bytes
}

// Options change how a query reads its input.
type Options struct {
	Slurp bool // run once on an array of all the values, and not once on each
}

// Compile checks a program, and says where it is wrong.
func Compile(program string) (*Query, error) {
	if strings.TrimSpace(program) == "" {
		return nil, errors.New(`jq: the program is empty; "." keeps everything`)
	}
	if len(program) > maxProgram {
		return nil, fmt.Errorf("jq: the program is longer than %d KB", maxProgram>>10)
	}
	parsed, err := gojq.Parse(program)
	if fault, ok := errors.AsType[*gojq.ParseError](err); ok {
		before := program[:min(max(0, fault.Offset-len(fault.Token)), len(program))]
		column := 1 + utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])
		return nil, fmt.Errorf("jq: syntax error at line %d, column %d: %w", 1+strings.Count(before, "\n"), column, err)
	} else if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	code, err := compileGuarded(parsed)
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return &Query{code, limits{results: 1_000_000, growth: 256 << 20}}, nil
}

// Run returns the results for an input of one JSON value or several, each as
// compact JSON with its keys sorted.
func (q *Query) Run(ctx context.Context, input []byte, o Options) ([]json.RawMessage, error) {
	values, err := decode(input)
	if err != nil {
		return nil, err
	}
	if o.Slurp {
		values = []any{values}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, errTime)
	defer cancel()

	// gojq cannot be interrupted inside a built-in function, so it gets a
	// goroutine that can be left to notice the cancellation later.
	var results []json.RawMessage
	done := make(chan error, 1)
	go func() {
		var err error
		results, err = q.collect(newMeter(ctx, q.growth), values)
		done <- err
	}()
	select {
	case err = <-done:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if errors.Is(err, errMemory) {
		debug.FreeOSMemory() // or the next program would start from this one's peak
	}
	if err != nil {
		return nil, fmt.Errorf("jq: %w", err)
	}
	return results, nil
}

func (q *Query) collect(ctx context.Context, values []any) (results []json.RawMessage, err error) {
	defer func() {
		// No caller can recover for this goroutine.
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the program cannot be run: %v", fault)
		}
	}()
	size := 0
	for _, value := range values {
		outputs := q.code.RunWithContext(ctx, value)
		for output, ok := outputs.Next(); ok; output, ok = outputs.Next() {
			if halt, ok := output.(*gojq.HaltError); ok && halt.Value() == nil {
				return results, nil
			}
			if err, ok := output.(error); ok {
				return nil, explain(ctx, err)
			}
			if err := fits(output); err != nil {
				return nil, err
			}
			encoded, err := gojq.Marshal(output)
			if err != nil {
				return nil, err
			}
			if size += len(encoded); size > maxValue || len(results) == q.results {
				return nil, fmt.Errorf("stopped after %d results or %d MB of them; select less", q.results, maxValue>>20)
			}
			results = append(results, encoded)
		}
	}
	return results, nil
}

// explain returns the reason why a program stopped, in a form that is safe to print.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if thrown, ok := errors.AsType[gojq.ValueError](err); ok {
		if err := fits(thrown.Value()); err != nil {
			return err
		}
	}
	return err
}

func decode(input []byte) ([]any, error) {
	input = bytes.TrimPrefix(input, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber() // so that long ids keep their digits
	values := []any{}
	for {
		var value any
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			rest := bytes.TrimLeft(input[decoder.InputOffset():], " \t\r\n")
			line := 1 + bytes.Count(input[:len(input)-len(rest)], []byte("\n"))
			return nil, fmt.Errorf("the input is not JSON, in the value that starts on line %d: %w", line, err)
		}
		values = append(values, value)
	}
}

// Text returns the values one to a line. If raw is set, strings lose their quotes.
func Text(values []json.RawMessage, raw bool) string {
	lines := make([]string, len(values))
	for i, value := range values {
		if !raw || !bytes.HasPrefix(value, []byte(`"`)) || json.Unmarshal(value, &lines[i]) != nil {
			lines[i] = string(value)
		}
	}
	return strings.Join(lines, "\n")
}
