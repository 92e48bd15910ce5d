package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
	"github.com/muster/muster/runtime/text"
)

// maxSlots is the highest value of --slots. A slot is room for one turn or one check.
const maxSlots = 1000

func workerCommand(a *app) *cobra.Command {
	var machine cluster.WorkerConfig
	cmd := &cobra.Command{
		Use:   "worker",
		Short: "Run agents and checks for other machines",
		Long: `Join the pool on a NATS server, and run agents and checks for the runs that use it,
with this machine's own providers, logins and environment. It needs git, and no
copy of any repository. Whoever can publish work on that server can run code here.
To set up a server that only you can use, run: muster workers init

On an interrupt, it commits its agents' work and hands it back.`,
		Example: `  muster worker --nats tls://nats.example.com:4222 --credentials worker.nk --ca ca.pem
  muster worker --nats nats://127.0.0.1:4222 --trust-local-users --slots 8`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return serveWorker(cmd.Context(), a, machine) },
	}
	clusterFlags(cmd, &machine.Cluster)
	cmd.Flags().StringVar(&machine.Name, "name", "", "be listed as `NAME` (default: the host's name)")
	cmd.Flags().IntVar(&machine.Slots, "slots", 4, "work on `N` turns and checks at once")
	return cmd
}

// serveWorker fills in what the flags left open in machine, and then works for the pool until it is interrupted.
func serveWorker(ctx context.Context, a *app, machine cluster.WorkerConfig) error {
	host, _ := os.Hostname() // If there is no host name, the check below asks for --name.
	machine.Name = cmp.Or(machine.Name, host)
	// The name becomes the name of a folder, so it must start with a letter or a digit.
	validName := regexp.MustCompile(`^[\pL\pN][\pL\pN._-]{0,63}$`)
	if !validName.MatchString(machine.Name) {
		return core.Invalidf(
			"--name: expected up to 64 letters, digits, dots, dashes and underscores, found %q",
			machine.Name,
		)
	}
	if machine.Slots < 1 || machine.Slots > maxSlots {
		return core.Invalidf("--slots: expected 1 to %d, found %d", maxSlots, machine.Slots)
	}
	home, err := api.StateHome()
	if err != nil {
		return err
	}
	machine.Dir = filepath.Join(home, "workers", machine.Name)
	machine.Env = os.Environ()
	cfg, err := loadConfig(a, config.Source{State: machine.Dir})
	if err != nil {
		return err
	}
	machine.Cluster, err = clusterOf(a, machine.Cluster, cfg)
	if err != nil {
		return err
	}
	machine.Providers = cfg.Settings.Providers
	machine.Unconfined = cfg.Settings.Unconfined
	machine.Sandbox = cfg.Settings.EffectiveSandbox()
	machine.Protected = append([]string{home, config.Dir(machine.Env)}, cfg.Files...)
	if machine.Cluster.Credentials != "" {
		machine.Protected = append(machine.Protected, machine.Cluster.Credentials)
	}
	support, err := sandbox.Probe(machine.Unconfined)
	if err != nil {
		return err
	}
	if !support.Full() {
		a.note("Sandbox: %s", core.DescribeConfinement(support.Mechanism))
	}

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // A second signal ends the worker at once.
	defer stop()
	return cluster.Serve(ctx, machine, func(member cluster.Member) {
		slots := text.Count(machine.Slots, "slot")
		providers := cmp.Or(joined(member.Providers), "none of its own")
		a.note("%s is in the pool at %s, with %s. Providers: %s.", machine.Name, machine.Cluster.NATS, slots, providers)
	})
}
