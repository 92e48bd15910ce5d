package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// fixedSettings override whatever in the user's configuration could hang a command or change its meaning.
var fixedSettings = []string{
	"core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false",
	"submodule.recurse=false", "core.safecrlf=false", "core.quotePath=false", "diff.suppressBlankEmpty=false",
	"i18n.commitEncoding=UTF-8", "i18n.logOutputEncoding=UTF-8",
	"merge.renames=true", "merge.renameLimit=7000", "merge.directoryRenames=false", "merge.conflictStyle=merge",
	"core.filesRefLockTimeout=2000", "core.packedRefsTimeout=2000",
	"core.fsync=objects,reference", "core.fsyncMethod=batch",
}

// inheritedPrefixes are the prefixes of the GIT_ variables that muster passes on to git. Those variables say how git is
// installed, and how it reaches the remote of a partial clone. Any other could point git at another repository, or
// change its output.
var inheritedPrefixes = []string{
	"GIT_CONFIG_GLOBAL=", "GIT_CONFIG_SYSTEM=", "GIT_CONFIG_NOSYSTEM=", "GIT_CONFIG_COUNT=", "GIT_CONFIG_KEY_",
	"GIT_CONFIG_VALUE_", "GIT_EXEC_PATH=", "GIT_SSH", "GIT_SSL_", "GIT_PROXY_", "GIT_ALLOW_PROTOCOL=", "GIT_LFS_",
}

// git says where and how to run git. It is passed by value, so a change to a copy does not affect the original.
type git struct {
	gitDir   string   // If gitDir is empty, git looks for the repository from dir.
	workTree string   // workTree is empty for a bare repository.
	dir      string   // dir is the process's working directory.
	index    string   // If index is empty, git uses the one in the git directory.
	settings []string // Each setting is "key=value", and is passed with -c.
	env      []string // env is added to muster's own environment.
	stdin    io.Reader
	stderr   io.Writer // If stderr is set, it also gets what git prints on standard error.
}

// withSettings returns a copy that has more settings.
func (g git) withSettings(settings ...string) git {
	g.settings = slices.Concat(g.settings, settings)
	return g
}

// withStdin returns a copy that gets text on its standard input.
func (g git) withStdin(text string) git {
	g.stdin = strings.NewReader(text)
	return g
}

// stream runs git with its standard output going to w.
func (g git) stream(ctx context.Context, w io.Writer, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", append(g.options(), args...)...)
	var stderr bytes.Buffer
	cmd.Dir = g.dir
	cmd.Env = g.environ()
	cmd.Stdin = g.stdin
	cmd.Stdout = w
	cmd.Stderr = &stderr
	if g.stderr != nil {
		cmd.Stderr = io.MultiWriter(&stderr, g.stderr)
	}
	// A new session has no terminal, so nothing that git starts can prompt.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	// The whole process group gets SIGTERM, on which git removes its lock files.
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.WaitDelay = 2 * time.Second
	err := cmd.Run()
	switch message := strings.TrimSpace(stderr.String()); {
	case err == nil:
		return nil
	case errors.Is(context.Cause(ctx), errHung):
		return fmt.Errorf("git %s: %w", args[0], errHung)
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", args[0], ctx.Err())
	case message == "":
		return fmt.Errorf("git %s: %w", args[0], err)
	default:
		return fmt.Errorf("git %s: %s (%w)", args[0], message, err)
	}
}

// options returns the arguments that come before git's subcommand.
func (g git) options() []string {
	var options []string
	for _, setting := range slices.Concat(fixedSettings, g.settings) {
		options = append(options, "-c", setting)
	}
	if g.gitDir != "" {
		options = append(options, "--git-dir="+g.gitDir)
	}
	if g.workTree != "" {
		options = append(options, "--work-tree="+g.workTree)
	}
	return options
}

func (g git) environ() []string {
	env := append(withoutGitVariables(os.Environ()), "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0",
		"GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
	if g.index != "" {
		env = append(env, "GIT_INDEX_FILE="+g.index)
	}
	return append(env, g.env...)
}

// withoutGitVariables returns an environment without the variables that would change what git does.
func withoutGitVariables(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !hasAnyPrefix(variable, inheritedPrefixes)
	})
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

// gitTimeout is the time after which a git command is ended, since it may hang in a filter or a fetch. It does not
// apply to [git.stream], where the reader sets the pace.
const gitTimeout = time.Hour

var errHung = errors.New("it did not end in an hour")

func (g git) run(ctx context.Context, args ...string) error {
	_, err := g.text(ctx, args...)
	return err
}

// text returns git's output without its last newline. It returns what git has printed even if git fails.
func (g git) text(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, errHung)
	defer cancel()
	var out strings.Builder
	err := g.stream(ctx, &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

// list splits git's output into its NUL-terminated fields. It returns what git has printed even if git fails.
func (g git) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.text(ctx, args...)
	if out == "" {
		return nil, err
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00"), err
}

// answeredNo reports whether git exited 1, which is how its queries answer no.
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// withPaths returns args followed by "--" and the paths. Each path gets the given pathspec magic, which is git's word
// for options such as "literal" or "glob".
func withPaths(magic string, paths []string, args ...string) []string {
	args = append(slices.Clip(args), "--")
	for _, path := range paths {
		args = append(args, ":("+magic+")"+path)
	}
	return args
}

func nulTerminated(fields []string) string {
	if len(fields) == 0 {
		return ""
	}
	return strings.Join(fields, "\x00") + "\x00"
}
