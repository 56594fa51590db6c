package deploy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

const (
	podman = "podman"
	docker = "docker"
)

func checkEngine(engine string) error {
	if engine != podman && engine != docker {
		return fmt.Errorf("unknown engine %q; it must be podman or docker", engine)
	}
	return nil
}

// chooseEngine returns the wanted engine, or else the first that is installed with a compose.
func chooseEngine(ctx context.Context, wanted string) (string, error) {
	if wanted != "" {
		if err := checkEngine(wanted); err != nil {
			return "", err
		}
		_, err := findCompose(ctx, wanted)
		return wanted, err
	}
	for _, engine := range []string{podman, docker} {
		if _, err := findCompose(ctx, engine); err == nil {
			return engine, nil
		}
	}
	return "", errors.New("found no container engine; install podman and podman-compose, or docker and its compose plugin")
}

// findCompose returns the words that start an engine's compose. It prefers
// podman-compose to podman compose, which may hand over to a program that needs podman's socket.
func findCompose(ctx context.Context, engine string) ([]string, error) {
	if _, err := exec.LookPath(engine); err != nil {
		return nil, fmt.Errorf("install %s: %w", engine, err)
	}
	if _, err := exec.LookPath("podman-compose"); err == nil && engine == podman {
		return []string{"podman-compose"}, nil
	}
	if _, err := output(exec.CommandContext(ctx, engine, "compose", "version")); err != nil {
		return nil, fmt.Errorf("%s has no compose; install %[1]s-compose: %w", engine, err)
	}
	return []string{engine, "compose"}, nil
}

// engine runs one of the engine's own commands.
func (in *Instance) engine(ctx context.Context, args ...string) (string, error) {
	return output(exec.CommandContext(ctx, in.Engine, args...))
}

func output(cmd *exec.Cmd) (string, error) {
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s %s: %s (%w)", cmd.Args[0], cmd.Args[1], strings.TrimSpace(string(exit.Stderr)), err)
	}
	return strings.TrimSpace(string(out)), err
}

// composeUp starts the containers, and returns what compose said. Old versions
// of podman-compose succeed whatever happens, so the caller must look for itself.
func (in *Instance) composeUp(ctx context.Context, secrets map[string]string) (string, error) {
	compose, err := findCompose(ctx, in.Engine)
	if err != nil {
		return "", err
	}
	cmd := exec.CommandContext(ctx, compose[0], append(compose[1:], "-p", in.ID(), "-f", in.path(composeFile), "up", "-d")...)
	cmd.Dir = in.Dir
	// Secrets come from .env alone, never from the shell that happens to start the instance.
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		_, secret := secrets[name]
		return secret
	})
	for name, value := range secrets {
		if value != "" {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	if in.keepsID() {
		cmd.Env = append(cmd.Env, "PODMAN_USERNS=keep-id") // podman-compose 1.0.3 ignores userns_mode
	}
	// A file, since the engine's monitors would inherit a pipe and hold it open.
	log, err := os.CreateTemp(in.Dir, "compose-*.log")
	if err != nil {
		return "", err
	}
	defer os.Remove(log.Name())
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	failure := cmd.Run()
	text, err := os.ReadFile(log.Name())
	said := mask(string(text), secrets)
	if failure != nil {
		return "", fmt.Errorf("%s: %w\n%s", strings.Join(compose, " "), failure, said)
	}
	return said, err
}

func mask(text string, secrets map[string]string) string {
	for name, value := range secrets {
		if value != "" {
			text = strings.ReplaceAll(text, value, "${"+name+"}")
		}
	}
	return strings.TrimSpace(text)
}

// list returns the names of the instance's containers or networks, given the command that lists them.
func (in *Instance) list(ctx context.Context, command ...string) ([]string, error) {
	names, err := in.engine(ctx, append(command, "--filter", "label=com.docker.compose.project="+in.ID())...)
	return strings.Fields(names), err
}

func (in *Instance) running(ctx context.Context) ([]string, error) {
	return in.list(ctx, "ps", "--format", "{{.Names}}")
}
