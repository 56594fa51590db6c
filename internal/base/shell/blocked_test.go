package shell_test

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/shell"
)

// The commands in this file are only ever parsed. Never run them.

func TestBlockedRefuses(t *testing.T) {
	t.Setenv("HOME", "/data/people/ada")
	for why, commands := range map[string][]string{
		"deletes the system": {
			`rm -rf /`, `rm -fr /`, `rm -r -f /`, `rm -Rf //`, `rm / -rf`, `rm --recursive --force /`, `rm --rec /`,
			`rm -rf -- /`, `rm -rf --no-preserve-root /`, `rm -rf /*`, `rm -rf /tmp/..`, `rm -rf /usr/`, `rm -rf build /`,
			`rm -rf ~`, `rm -rf ~/`, `rm -rf ~/*`, `rm -rf ~/.*`, `rm -rf ~/..`, `rm -rf $HOME`, `rm -rf "${HOME}"/`,
			`rm -rf /data/people/ada`, `rm -rf /data`, `rm '-rf' "/"`, `sh -c "rm -rf $HOME"`, `eval rm -rf ~`,
			`find / -delete`,
		},
		"acts as another user": {
			`sudo ls`, `doas ls`, `su -`, `/usr/bin/sudo ls`, `"sudo" ls`, `s'u'do ls`, `\sudo ls`, `$'sudo' ls`, `A=1 sudo ls`,
			`ls; sudo ls`, `ls && sudo ls`, `ls | sudo tee x`, "ls\nsudo ls", `(sudo ls) &`, `time sudo ls`,
			`echo $(sudo ls)`, "echo `sudo ls`", `echo "a $(sudo ls)"`, `cat <(sudo ls)`, `x=$(sudo ls)`,
			`if true; then sudo ls; fi`, `f() { sudo ls; }`, "cat <<EOF\n$(sudo ls)\nEOF",
			`env sudo ls`, `env -i -u A B=1 sudo ls`, `env - sudo ls`, `env -S 'sudo ls'`, `nohup sudo ls`, `command sudo ls`,
			`xargs -n 1 sudo`, `xargs -0n 1 sudo`, `xargs -I{} sudo ls {}`, `nice -n 5 sudo ls`, `exec sudo ls`,
			`timeout 5 sudo ls`, `timeout -s KILL --kill-after 1 5 sudo ls`, `nohup env timeout 5 sudo ls`,
			`find . -exec ls {} + -exec sudo ls {} \;`, `watch -n 1 'sudo ls'`,
			`sh -c 'sudo ls'`, `/bin/bash -lc "ls; sudo ls"`, `bash -euo pipefail -c 'sudo ls'`, `sh -c "sh -c \"sudo ls\""`,
			`xargs sh -c 'sudo ls'`, "bash <<EOF\nsudo ls\nEOF", "bash <<'EOF'\nsudo ls\nEOF", `sh <<< 'sudo ls'`,
		},
		"overwrites a disk": {
			`mkfs /dev/sda`, `/sbin/mkfs.ext4 x`, `newfs_apfs x`, `wipefs -a x`, `dd if=x of=/dev/sda`, `dd of=/dev/nvme0n1`,
			`cat x > /dev/sda`, `cat x >> "/dev/disk2"`, `{ cat x; } &> /dev/vda1`, `tee /dev/sdb`, `cp x.iso /dev/sdb`,
			`diskutil eraseDisk APFS x disk2`,
		},
		"stops or restarts":      {`shutdown -h now`, `reboot`, `systemctl poweroff`, `init 0`},
		"changes every file":     {`chmod -R 777 /`, `chown -R nobody ~`},
		"ends all":               {`kill -9 -1`},
		"fork bomb":              {`:(){ :|:& };:`, `f() { f & f; }; f`},
		"not valid shell syntax": {`echo "a`, `if true`, `ls |`, `sh -c 'echo "a'`},
	} {
		for _, command := range commands {
			if err := shell.Blocked(command, nil); err == nil || !strings.Contains(err.Error(), why) {
				t.Errorf("Blocked(%q) = %v, want an error with %q", command, err, why)
			}
		}
	}
}

func TestBlockedLetsPass(t *testing.T) {
	t.Setenv("HOME", "/data/people/ada")
	for _, command := range []string{
		`A=1`, `echo sudo`, `echo "rm -rf /"`, `# sudo ls`, `grep -r reboot /etc`, `man mkfs`, `sudoku`, `git commit -m 'su'`,
		`rm -rf ./build`, `rm -rf *`, `rm -rf ""`, `rm -rf /tmp/x`, `rm -rf ~/.cache/x`, `rm -rf '~'`, `rm -rf "$DIR"`, `rm ~/*`,
		`chmod -R u+w .`, `find ~ -name '*.pyc' -delete`, `find . -name sudo -exec ls {} +`,
		`dd if=/dev/sda of=copy.img`, `ls > /dev/null 2>&1`, `echo > /dev/stderr`, `cat < /dev/sda`, `cp /dev/sda x`,
		`command -v sudo`, `env`, `env -u sudo ls`, `timeout`, `timeout 5 echo sudo`, `xargs -n`, `xargs echo sudo`,
		`sh -c 'echo sudo'`, `sh -c 'echo $0' sudo`, `bash script.sh sudo`, "cat <<EOF\nsudo ls\nEOF", "bash <<EOF\nEOF",
		`kill -1 123`, `systemctl status`, `git init`, `f() { f "$1"; f "$2"; }`, `f() { f | sort; }`,
	} {
		if err := shell.Blocked(command, nil); err != nil {
			t.Errorf("Blocked(%q) = %v", command, err)
		}
	}
}

func TestBlockedExtra(t *testing.T) {
	extra := []string{"curl", "git push", "rm -r ~/notes", "| sh", " "}
	for command, want := range map[string]bool{
		`curl x`:                    true,
		`ls | xargs /usr/bin/curl`:  true,
		`git -C src push -f`:        true,
		`sh -c 'git push'`:          true,
		`rm -r "$HOME/notes"`:       true,
		`cat x |   sh`:              true,
		`curlie x`:                  false,
		`echo curl`:                 false,
		`git pull`:                  false,
		`git commit -m 'push this'`: false,
	} {
		if err := shell.Blocked(command, extra); (err != nil) != want {
			t.Errorf("Blocked(%q) = %v, want blocked: %t", command, err, want)
		}
	}
}

func FuzzBlockedNeverPanics(f *testing.F) {
	for _, seed := range []string{`env -u A timeout 5 sh -c "ls ~ $HOME"`, "sh <<'E'\nls\nE", `f() { f|f& }`, `ls >&2 <<<a`} {
		f.Add(seed, "git push")
	}
	f.Fuzz(func(_ *testing.T, command, entry string) { _ = shell.Blocked(command, []string{entry}) })
}
