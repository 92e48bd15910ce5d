package main

import (
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

func workersInitCommand(a *app) *cobra.Command {
	var (
		host string
		port int
	)
	cmd := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write keys and a configuration for a NATS server",
		Long: `Write a configuration for nats-server, a certificate, a key for coordinators and a key
for workers, and print the commands that use them. DIR defaults to a folder in
muster's state, which agents cannot read.`,
		Example: `  muster workers init
  muster workers init --host nats.example.com`,
		Args: between(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			if port < 1 || port > math.MaxUint16 {
				return core.Invalidf("--port: expected 1 to %d, found %d", math.MaxUint16, port)
			}
			dir, err := serverFolder(a, args)
			if err != nil {
				return err
			}
			files, err := cluster.WriteServerConfig(dir, host, port)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(files)
			}
			printServerSteps(a, dir, files)
			return nil
		},
	}
	cmd.Flags().StringVar(&host, "host", "127.0.0.1", "the `NAME` or address at which workers reach the server")
	cmd.Flags().IntVar(&port, "port", 4222, "the server's `PORT`")
	return a.withJSON(cmd)
}

// serverFolder returns the folder that the argument DIR names, or else the default one.
func serverFolder(a *app, args []string) (string, error) {
	if len(args) > 0 {
		return a.absPath(args[0])
	}
	home, err := api.StateHome()
	return filepath.Join(home, "nats"), err
}

func printServerSteps(a *app, dir string, files cluster.ServerFiles) {
	a.say("Wrote the keys and the server's configuration to %s.", cleanLine(dir))
	a.say("\n1. Start the server:\n\n  nats-server -c %s", shellWord(files.Config))
	a.say("\n2. Start a worker. For another machine, copy worker.nk and ca.pem there first.\n")
	a.say("  muster worker --nats %s --credentials %s --ca %s",
		shellWord(files.URL), shellWord(files.WorkerKey), shellWord(files.CA))
	a.say("\n3. Add this line to %s:\n", cleanLine(filepath.Join(config.Dir(os.Environ()), "config.yaml")))
	a.say("  cluster: {nats: %q, credentials: %q, ca: %q}", files.URL, files.CoordinatorKey, files.CA)
}
