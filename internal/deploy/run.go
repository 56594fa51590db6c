package deploy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"github.com/steward/steward/internal/deploy/inside"
)

const (
	stopTime     = 40 * time.Second // less than a service manager allows
	pollInterval = 200 * time.Millisecond
)

// Running says whether the assistant's container is up.
func (in *Instance) Running(ctx context.Context) (bool, error) {
	names, err := in.running(ctx)
	return slices.Contains(names, in.container(assistant)), err
}

// Start brings the instance up, unless it is, and waits until its sidecars are ready.
func (in *Instance) Start(ctx context.Context, note func(string)) error {
	lock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if up, err := in.Running(ctx); err != nil {
		return err
	} else if up {
		return in.revive(ctx, note)
	}
	l, err := in.generate(note)
	if err != nil {
		return err
	}
	if err := in.makeImages(ctx, l, note); err != nil {
		return err
	}
	if err := in.down(ctx); err != nil { // what a reboot left has the old settings
		return err
	}
	note("Starting " + in.Name)
	said, err := in.composeUp(ctx, l.secrets)
	if err == nil {
		err = in.prepare(ctx, l, said, note)
	}
	if err != nil { // so that an instance that is up is also ready
		return errors.Join(err, in.down(context.WithoutCancel(ctx)))
	}
	return nil
}

// A Command is one run of steward in an instance.
type Command struct {
	Args     []string
	In       io.Reader
	Out, Err io.Writer
	Terminal bool // In and Out are one
}

// Run runs a command in a started instance, and returns its exit status.
func (in *Instance) Run(ctx context.Context, c Command) (status int, err error) {
	mark := rand.Text()
	args := []string{"exec", "--interactive", "--env", inside.MarkVariable + "=" + mark}
	if c.Terminal {
		args = append(args, "--tty", "--env", "TERM", "--env", "COLORTERM")
	}
	cmd := exec.CommandContext(ctx, in.Engine, slices.Concat(args, []string{in.container(assistant), inside.Program}, c.Args)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.In, c.Out, c.Err
	cmd.Cancel, cmd.WaitDelay = nil, stopTime

	// No engine passes a signal on to what it has started with exec.
	interrupted := make(chan error, 1)
	stop := context.AfterFunc(ctx, func() {
		interrupted <- in.callInside(context.WithoutCancel(ctx), "interrupt", mark)
	})
	err = cmd.Run()
	if !stop() {
		return 0, errors.Join(context.Cause(ctx), <-interrupted)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		return exit.ExitCode(), nil
	}
	return 0, err
}

// Stop removes the instance's containers and network. Its folder stays.
func (in *Instance) Stop(ctx context.Context) error {
	lock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return in.down(ctx)
}

// down asks the engine, not compose, which would miss a sidecar that has left the file.
func (in *Instance) down(ctx context.Context) error {
	names, err := in.list(ctx, "ps", "--all", "--format", "{{.Names}}")
	if err != nil {
		return err
	}
	if slices.Contains(names, in.container(assistant)) { // first, as it may need the others to finish
		if _, err := in.engine(ctx, "stop", "-t", fmt.Sprint(stopTime.Seconds()), in.container(assistant)); err != nil {
			return err
		}
	}
	if len(names) > 0 {
		if _, err := in.engine(ctx, append([]string{"rm", "--force", "--volumes"}, names...)...); err != nil {
			return err
		}
	}
	networks, err := in.list(ctx, "network", "ls", "--format", "{{.Name}}")
	if len(networks) > 0 {
		_, err = in.engine(ctx, append([]string{"network", "rm"}, networks...)...)
	}
	return err
}

// Delete stops the instance, and removes its images and its folder.
func (in *Instance) Delete(ctx context.Context) error {
	lock, err := in.lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := in.down(ctx); err != nil {
		return err
	}
	if err := in.removeImages(ctx); err != nil {
		return err
	}
	// The data goes first, so that after a failure there is still an instance to delete.
	if err := os.RemoveAll(in.path(dataDir)); errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("%w; run chmod -R u+rwX %s, and try again", err, in.path(dataDir))
	} else if err != nil {
		return err
	}
	return os.RemoveAll(in.Dir)
}

// lock makes starts and stops take turns, until the result is closed.
func (in *Instance) lock(ctx context.Context) (io.Closer, error) {
	dir, err := os.Open(in.Dir)
	if err != nil {
		return nil, err
	}
	for ; ctx.Err() == nil; time.Sleep(pollInterval) {
		if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return dir, nil
		} else if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(err, dir.Close())
		}
	}
	return nil, errors.Join(context.Cause(ctx), dir.Close())
}
