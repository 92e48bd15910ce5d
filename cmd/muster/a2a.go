package main

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/a2a"
	"github.com/muster/muster/runtime/a2a/bridge"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/workspace"
)

// tokenFromEnv is the token that the person chose for the Agent2Agent (A2A) server, if any. It is removed from the
// environment as soon as the program starts, whatever the command. Any command may start the daemon or a run, whose
// agents would otherwise inherit the token.
var tokenFromEnv = takeEnv(a2a.TokenVar)

// takeEnv returns the value of an environment variable, and removes the variable.
func takeEnv(name string) string {
	defer os.Unsetenv(name)
	return os.Getenv(name)
}

func a2aCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "a2a",
		Short:   "Offer the team to other agents, over A2A",
		Example: "  muster a2a serve",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return core.Invalidf("say what to do: `muster a2a serve`") },
	}
	cmd.AddCommand(a2aServeCommand(a), &cobra.Command{
		Use:    "bridge URL",
		Short:  "Be an ACP agent that hands its work to a remote A2A agent",
		Hidden: true,
		Args:   between(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			token := takeEnv(bridge.TokenVar) // This is the remote agent's token.
			return bridge.Serve(cmd.Context(), args[0], strings.TrimSpace(token), a.stdin, a.stdout)
		},
	})
	return cmd
}

// a2aServer is `muster a2a serve` with its flags.
type a2aServer struct {
	*app
	listen, cert, key string
	newToken          bool
	maxTasks          int
}

func a2aServeCommand(a *app) *cobra.Command {
	s := &a2aServer{app: a}
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve this repository's team as one A2A agent",
		Long: `Serve this repository's team as one A2A 1.0 agent. A message starts a run, and its
summary and patch come back. A caller answers questions and approves its own plan;
permissions, halts and budgets wait in your inbox.

Every request needs a bearer token: the one in MUSTER_A2A_TOKEN, or else one that is
made at the first start and shown only then. Whoever has it can run code as your
agents do. Ctrl-C ends the server, and the runs go on.`,
		Example: `  muster a2a serve
  muster a2a serve --listen :7420 --tls-cert cert.pem --tls-key key.pem`,
		Args:              between(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return s.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.listen, "listen", "127.0.0.1:7420", "the `ADDR` to listen on; off loopback it needs TLS")
	flags.StringVar(&s.cert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&s.key, "tls-key", "", "the PEM `FILE` with the certificate's key")
	flags.BoolVar(&s.newToken, "new-token", false, "make and show a new token, in place of the last")
	flags.IntVar(&s.maxTasks, "max-tasks", 8, "refuse a new task while `N` are unfinished")
	return cmd
}

func (s *a2aServer) run(ctx context.Context) (err error) {
	if err := s.checkAndResolveFlags(); err != nil {
		return err
	}
	listener, url, err := a2a.Listen(s.listen, s.cert, s.key)
	if err != nil {
		return err
	}
	defer listener.Close()
	c, err := s.client()
	if err != nil {
		return err
	}
	hash, err := s.tokenHash(c.Paths.State)
	if err != nil {
		return err
	}
	if err := s.prepareDaemon(ctx, c, hash); err != nil {
		return err
	}
	repo, err := workspace.Open(ctx, c.Paths.Repo)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	s.say("Serving A2A at %s", url)
	if err := s.out.Flush(); err != nil {
		return err
	}
	server := a2a.Server{
		Client:    c,
		Repo:      repo,
		TokenHash: hash,
		Version:   buildVersion(),
		MaxTasks:  s.maxTasks,
		Caveats:   caveatLines,
	}
	return server.Serve(ctx, listener)
}

// checkAndResolveFlags refuses bad flags, and makes the paths of the certificate and its key absolute.
func (s *a2aServer) checkAndResolveFlags() (err error) {
	switch {
	case s.maxTasks < 1:
		return core.Invalidf("--max-tasks must be at least 1, not %d", s.maxTasks)
	case s.newToken && tokenFromEnv != "":
		return core.Invalidf("--new-token makes a token, and %s gives one: leave out either", a2a.TokenVar)
	}
	for _, file := range []*string{&s.cert, &s.key} {
		if *file == "" {
			continue
		}
		*file, err = s.absPath(*file)
		if err != nil {
			return err
		}
	}
	return nil
}

// tokenHash returns the hash of the token that callers must send. If it has to make a new token, it prints that.
func (s *a2aServer) tokenHash(stateDir string) (a2a.TokenHash, error) {
	if tokenFromEnv != "" {
		return a2a.HashToken(tokenFromEnv)
	}
	hash, token, err := a2a.StoredTokenHash(stateDir, s.newToken)
	switch {
	case err != nil:
		return hash, err
	case token == "": // Only the hash of an earlier token is stored.
		s.say("The token is the one that was shown before; --new-token makes another.")
	default:
		s.say("Token: %s\nIt is shown only this once. Keep it where agents cannot read it.", token)
	}
	return hash, nil
}

// prepareDaemon starts the daemon without the token in its environment. It fails now on a problem that would make
// every run fail, such as a missing provider.
func (s *a2aServer) prepareDaemon(ctx context.Context, c *api.Client, hash a2a.TokenHash) error {
	// The person may have the token in other variables too, and those are removed as well.
	for _, name := range hash.Variables(os.Environ()) {
		takeEnv(name)
	}
	c.Caller.Env = os.Environ() // The client's copy of the environment still had those variables.
	// Query starts the daemon if it is not running, so it must come after the variables are removed.
	ready, err := api.CheckReadiness.Query(ctx, c, api.None{})
	if err == nil && ready.Problem != "" {
		err = core.InvalidError(ready.Problem)
	}
	return err
}

// caveatLines returns the parts of the evidence that are reasons to look more closely.
func caveatLines(s core.Status) (lines []string) {
	for _, section := range s.Evidence.Sections() {
		if !section.Warning {
			continue
		}
		for _, item := range section.Items {
			description := strings.TrimPrefix(item.Code+": "+item.Text, ": ") // If Code is empty, the colon is dropped.
			lines = append(lines, cleanLine(section.Title+": "+description))
		}
	}
	return lines
}
