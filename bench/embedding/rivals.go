package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"
)

// rivals is a running rivals.py.
type rivals struct {
	cmd      *exec.Cmd
	requests io.WriteCloser
	replies  *json.Decoder
}

type reply struct {
	Took   time.Duration // of CPU time
	Tokens int
	Vector []float32
	Rows   []int
}

func startRivals(command []string) (*rivals, error) {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	return &rivals{cmd, in, json.NewDecoder(out)}, cmd.Start()
}

// call runs a method of the class Rivals.
func (r *rivals) call(method string, arguments ...any) (answer reply, err error) {
	if err = json.NewEncoder(r.requests).Encode(append([]any{method}, arguments...)); err == nil {
		err = r.replies.Decode(&answer)
	}
	if err != nil {
		return reply{}, fmt.Errorf("rivals.py: %s: %w", method, err)
	}
	return answer, nil
}

func (r *rivals) Close() error {
	r.requests.Close()
	return r.cmd.Wait()
}
