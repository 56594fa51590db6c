// Package inside is what runs in an instance's containers.
//
// [Bridge] and [Connect] carry an MCP server's standard input and output from
// its sidecar to the assistant. They copy bytes, so every revision of the
// protocol passes, and each client has a process of its own, as it would locally.
package inside

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/base/process"
)

// BridgePort is where a sidecar's bridge listens.
const BridgePort = "7411"

const (
	greetingTime = 10 * time.Second
	answerTime   = time.Minute
	graceTime    = 2 * time.Second
	accepted     = '+' // the bridge's answer, once the server has started
)

// TokenVariable names the token that admits the assistant to a sidecar. It
// keeps out the other sidecars, and whoever else can reach their network.
func TokenVariable(sidecar string) string {
	return "SIDECAR_" + strings.ToUpper(strings.ReplaceAll(sidecar, "-", "_")) + "_TOKEN"
}

// Bridge starts the command for each connection that opens with the token, until ctx ends.
func Bridge(ctx context.Context, l net.Listener, token string, command []string, log io.Writer) error {
	defer l.Close()
	if token == "" {
		return errors.New("the bridge has no token; start it with steward sandbox run")
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return fmt.Errorf("the sidecar's image lacks its server: %w", err)
	}
	var sessions sync.WaitGroup
	defer sessions.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { l.Close() })
	for {
		conn, err := l.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil
		} else if err != nil {
			return err
		}
		sessions.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			if err := serve(conn, token, command, log); err != nil {
				fmt.Fprintf(log, "%s: %v\n", conn.RemoteAddr(), err)
			}
		})
	}
}

func serve(conn net.Conn, token string, command []string, log io.Writer) error {
	offered := make([]byte, len(token))
	if err := greeting(conn, offered); err != nil {
		return err
	}
	if subtle.ConstantTimeCompare(offered, []byte(token)) != 1 {
		return errors.New("wrong token")
	}
	// Not StdoutPipe, which is closed when the server ends, read or not.
	replies, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer replies.Close()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = os.Environ(), stdout, log
	requests, err := cmd.StdinPipe()
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	server, err := process.Start(cmd)
	stdout.Close()
	if err != nil {
		return err
	}
	var requesting sync.WaitGroup
	requesting.Go(func() {
		_, _ = io.Copy(requests, conn) // however that ends, so does the session
		requests.Close()
		server.Stop(graceTime)
	})
	_, err = io.Copy(conn, io.MultiReader(strings.NewReader(string(accepted)), replies))
	conn.Close()
	requests.Close()
	requesting.Wait()
	return err
}

// greeting reads the other side's first bytes.
func greeting(conn net.Conn, into []byte) error {
	if err := conn.SetReadDeadline(time.Now().Add(greetingTime)); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, into); err != nil {
		return err
	}
	return conn.SetReadDeadline(time.Time{})
}

func dial(ctx context.Context, address string) (net.Conn, error) {
	return (&net.Dialer{Timeout: greetingTime}).DialContext(ctx, "tcp", address)
}

func dialBridge(ctx context.Context, address, token string) (net.Conn, error) {
	conn, err := dial(ctx, address)
	if err != nil {
		return nil, err
	}
	if _, err = io.WriteString(conn, token); err == nil {
		err = greeting(conn, make([]byte, 1))
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("%s refused the token, or cannot start its server; see that container's log: %w", address, err)
	}
	return conn, nil
}

// probeServer fails unless the server behind a bridge answers a request.
// Any answer will do, since a server of another revision may refuse this one.
func probeServer(ctx context.Context, address, token string) error {
	const request = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":` +
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"steward-probe","version":"1"}}}` + "\n"
	conn, err := dialBridge(ctx, address, token)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(answerTime)); err != nil {
		return err
	}
	if _, err = io.WriteString(conn, request); err == nil {
		_, err = conn.Read(make([]byte, 1))
	}
	if err != nil {
		return fmt.Errorf("the server at %s gave no answer: %w", address, err)
	}
	return nil
}

// Connect joins in and out to the server behind a bridge, until either side ends.
func Connect(ctx context.Context, address, token string, in io.Reader, out io.Writer) error {
	conn, err := dialBridge(ctx, address, token)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	go func() {
		_, _ = io.Copy(conn, in) // a broken connection shows in the other direction
		conn.Close()
	}()
	if _, err = io.Copy(out, conn); errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
