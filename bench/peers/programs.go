package main

import (
	"context"
	"crypto/sha256"
	"embed"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

//go:embed requirements.txt *.py
var python embed.FS

// A program is one of those that are measured.
type program struct {
	name    string
	slow    bool
	files   func(job) map[string]string // for a new home
	command func(job) []string
}

// prepare returns curl, Steward and the peers, in that order.
func (l *lab) prepare(ctx context.Context, o options) (_ []program, err error) {
	if l.self, err = os.Executable(); err != nil {
		return nil, err
	}
	binary := filepath.Join(l.dir, "steward")
	if o.steward != "" {
		binary, err = filepath.Abs(o.steward)
	} else {
		log.Print("building Steward")
		err = execute(ctx, "go", "build", "-o", binary, "github.com/steward/steward/cmd/steward")
	}
	programs := []program{l.curl(), l.steward(binary)}
	if err != nil || !o.peers {
		return programs, err
	}
	venv, err := installPeers(ctx)
	if err != nil {
		return nil, fmt.Errorf("installing the peers: %w; -peers=false does without them", err)
	}
	return append(programs, l.airAgent(venv), l.nanobot(venv)), nil
}

func execute(ctx context.Context, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("%s: %w", cmd, err)
	}
	return nil
}

// installPeers returns a virtual environment with the pinned packages, and with our scripts in bench/.
func installPeers(ctx context.Context) (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	pins, err := python.ReadFile("requirements.txt")
	if err != nil {
		return "", err
	}
	hash := sha256.Sum256(pins)
	venv := filepath.Join(cache, "steward-bench", fmt.Sprintf("peers-%x", hash[:4]))
	scripts, complete := filepath.Join(venv, "bench"), filepath.Join(venv, "complete")
	if err := os.RemoveAll(scripts); err != nil {
		return "", err
	}
	if err := os.CopyFS(scripts, python); err != nil {
		return "", err
	}
	if _, err := os.Stat(complete); err == nil {
		return venv, nil
	}
	log.Print("installing the peers in ", venv)
	if err := execute(ctx, "python3", "-m", "venv", venv); err != nil {
		return "", err
	}
	if err := execute(ctx, filepath.Join(venv, "bin", "pip"), "install", "--quiet", "--disable-pip-version-check",
		"--requirement", filepath.Join(scripts, "requirements.txt")); err != nil {
		return "", err
	}
	return venv, os.WriteFile(complete, nil, 0o600)
}

func noFiles(job) map[string]string { return map[string]string{} }

func (l *lab) curl() program {
	body := fmt.Sprintf(`{"model":"gpt-4o","stream":true,"tools":[],"messages":[{"role":"user","content":%q}]}`, question)
	return program{name: "curl", files: noFiles, command: func(job) []string {
		return []string{"curl", "--silent", "--show-error", "--header", "Content-Type: application/json", "--data", body, l.model.URL + "/v1/chat/completions"}
	}}
}

func (l *lab) steward(binary string) program {
	const home = ".config/steward/default/"
	return program{
		name: "Steward",
		files: func(j job) map[string]string {
			// The budgets are checked as ever, but growing a long session would spend the usual ones.
			files := map[string]string{
				home + ".env": "STEWARD_MODEL=openai/gpt-4o\nSTEWARD_EMBEDDING_MODEL=none\nSTEWARD_BUDGET_RUN=1000\nSTEWARD_BUDGET_DAY=100000\n",
			}
			if j.mcp {
				files[home+"mcp_servers.yaml"] = fmt.Sprintf("servers:\n  crowd: {command: %q, args: [-serve-mcp]}\n", l.self)
			}
			if j.window > 0 {
				files[home+"models.yaml"] = fmt.Sprintf("models:\n  openai/gpt-4o: {context_window: %d}\n", j.window)
			}
			return files
		},
		command: func(j job) []string { return []string{binary, "ask", "--session", j.session, question} },
	}
}

func launcher(venv, script string, args ...string) []string {
	return append([]string{filepath.Join(venv, "bin", "python"), filepath.Join(venv, "bench", script)}, args...)
}

// airAgent has neither web tools nor telemetry.
func (l *lab) airAgent(venv string) program {
	return program{name: "air-agent", slow: true, files: noFiles, command: func(j job) []string {
		if j.mcp {
			return launcher(venv, "run_air.py", question, l.self, "-serve-mcp")
		}
		return launcher(venv, "run_air.py", question)
	}}
}

func (l *lab) nanobot(venv string) program {
	return program{
		name: "nanobot", slow: true,
		files: func(j job) map[string]string {
			servers := ""
			if j.mcp {
				servers = fmt.Sprintf(`"crowd": {"command": %q, "args": ["-serve-mcp"]}`, l.self)
			}
			// Counting bytes as tokens, it would find that the MCP tools overflow its usual window.
			return map[string]string{".nanobot/config.json": fmt.Sprintf(`{
				"agents": {"defaults": {"model": "gpt-4o", "provider": "custom", "contextWindowTokens": 1000000, "workspace": %q}},
				"providers": {"custom": {"apiKey": "key-for-the-benchmark", "apiBase": %q}},
				"tools": {"web": {"enable": false}, "mcpServers": {%s}}
			}`, workspace(j), l.model.URL+"/v1", servers)}
		},
		command: func(j job) []string {
			return launcher(venv, "run_nanobot.py", "agent", "--session", j.session, "--message", question)
		},
	}
}
