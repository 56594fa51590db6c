package deploy

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/steward/steward/internal/deploy/inside"
	"github.com/steward/steward/internal/home"
)

const (
	readyTime = 2 * time.Minute
	quietTime = 10 * time.Second // a longer wait is explained
)

// prepare waits for the containers that compose has started, and enters the features in the bot's home.
func (in *Instance) prepare(ctx context.Context, l *layout, composeSaid string, note func(string)) error {
	names, err := in.running(ctx)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(l.project.Services)) {
		if !slices.Contains(names, in.container(name)) {
			return fmt.Errorf("%s has not started, or has ended. Its log:\n%s\nCompose said:\n%s", name, in.log(ctx, name), composeSaid)
		}
	}
	for _, s := range l.plan.Sidecars {
		if err := in.await(ctx, s, note); err != nil {
			return err
		}
	}
	plan, err := json.Marshal(l.plan)
	if err != nil {
		return err
	}
	if err := in.callInside(ctx, "prepare", string(plan)); err != nil {
		return fmt.Errorf("cannot prepare the bot's home; the container's %s is %s: %w", dataMount, in.path(dataDir), err)
	}
	return nil
}

// revive starts the sidecars that have ended under a running assistant, and waits for them.
func (in *Instance) revive(ctx context.Context, note func(string)) error {
	ended, err := in.list(ctx, "ps", "--all", "--filter", "status=exited", "--format", "{{.Names}}")
	if len(ended) == 0 {
		return err
	}
	all, err := in.combined()
	if err != nil {
		return err
	}
	if _, err := in.engine(ctx, append([]string{"start"}, ended...)...); err != nil {
		return err
	}
	for name, s := range all.Sidecars {
		if slices.Contains(ended, in.container(name)) {
			if err := in.await(ctx, inside.Sidecar{Name: name, Port: s.Port}, note); err != nil {
				return err
			}
		}
	}
	return nil
}

// await has the assistant's container try a sidecar, until it answers or ends.
func (in *Instance) await(ctx context.Context, s inside.Sidecar, note func(string)) error {
	for start, explained := time.Now(), false; ; time.Sleep(pollInterval) {
		unready := in.callInside(ctx, "probe", s.Name, strconv.Itoa(int(s.Port)))
		if unready == nil {
			return nil
		}
		names, err := in.running(ctx)
		switch waited := time.Since(start); {
		case err != nil:
			return err
		case !slices.Contains(names, in.container(s.Name)):
			return fmt.Errorf("%s has ended. Its log:\n%s", s.Name, in.log(ctx, s.Name))
		case waited > readyTime:
			return fmt.Errorf("%s was not ready in %s: %w\nIts log:\n%s", s.Name, readyTime, unready, in.log(ctx, s.Name))
		case waited > quietTime && !explained:
			note(fmt.Sprintf("Waiting for %s; see %s logs %s", s.Name, in.Engine, in.container(s.Name)))
			explained = true
		}
	}
}

// callInside runs a verb of steward sandbox inside, in the assistant's container.
func (in *Instance) callInside(ctx context.Context, args ...string) error {
	_, err := in.engine(ctx, append([]string{"exec", in.container(assistant), inside.Program, "sandbox", "inside"}, args...)...)
	return err
}

// log returns the end of a container's log, for a message about its failure.
func (in *Instance) log(ctx context.Context, service string) string {
	text, _ := exec.CommandContext(ctx, in.Engine, "logs", "--tail", "20", in.container(service)).CombinedOutput() // a failure tells as much
	secrets, _ := home.ReadEnv(in.EnvFile())                                                                       // a faulty line has reached no container
	return mask(string(text), secrets)
}
