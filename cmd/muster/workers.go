package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/config"
	"github.com/muster/muster/runtime/core"
)

func workersCommand(a *app) *cobra.Command {
	var flags core.Cluster
	cmd := a.withJSON(&cobra.Command{
		Use:   "workers",
		Short: "List the workers in the pool",
		Example: `  muster workers
  muster workers --json`,
		Args: between(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			pool, err := workerPool(a, flags)
			if err != nil {
				return err
			}
			members, err := cluster.Members(cmd.Context(), pool)
			switch {
			case err != nil:
				return err
			case a.json:
				return a.printJSON(orEmpty(members))
			case len(members) == 0:
				a.say("No workers at %s. Add a machine by running `muster worker` on it.", cleanLine(pool.NATS))
			default:
				printWorkers(a, members)
			}
			return nil
		},
	})
	clusterFlags(cmd, &flags)
	cmd.AddCommand(workersInitCommand(a))
	return cmd
}

func printWorkers(a *app, members []cluster.Member) {
	rows := [][]string{{"WORKER", "SLOTS USED", "LAST SEEN", "PROVIDERS"}}
	for _, m := range members {
		used := fmt.Sprintf("%d/%d", m.Used, m.Slots)
		if m.DiskFull {
			used = "disk full"
		}
		sinceSeen := max(0, time.Since(m.LastSeen)) // The NATS server's clock may be ahead of this machine's.
		providers := cmp.Or(joined(m.Providers), "-")
		rows = append(rows, []string{cleanLine(m.Name), used, formatDuration(sinceSeen) + " ago", providers})
	}
	a.table(rows)
}

// workerPool returns the pool that a run started here would use, unless the flags name another.
func workerPool(a *app, flags core.Cluster) (core.Cluster, error) {
	// Outside a repository, or with --nats, the source stays empty, so no repository's muster.yaml is read.
	var source config.Source
	if c, err := a.client(); err == nil && flags.NATS == "" {
		source.Repo, source.State = c.Paths.Repo, c.Paths.State
	}
	cfg, err := loadConfig(a, source)
	if err != nil {
		return core.Cluster{}, err
	}
	return clusterOf(a, flags, cfg)
}

// clusterFlags adds the flags that say how to reach the pool's NATS server.
func clusterFlags(cmd *cobra.Command, c *core.Cluster) {
	cmd.Flags().StringVar(&c.NATS, "nats", "", "the server's `URL` (default: cluster.nats in the configuration)")
	cmd.Flags().StringVar(&c.Credentials, "credentials", "", "log in with this .creds or seed `FILE`")
	cmd.Flags().StringVar(&c.CA, "ca", "", "trust the certificate authority in this `FILE`")
	cmd.Flags().BoolVar(&c.TrustLocalUsers, "trust-local-users", false,
		"allow a server without credentials, through which every user of this machine can run code")
}

// loadConfig loads the configuration from source, with this process's environment and the file given with --config.
func loadConfig(a *app, source config.Source) (_ config.Config, err error) {
	source.Env = os.Environ()
	if a.config != "" {
		source.Options.Config, err = a.absPath(a.config)
		if err != nil {
			return config.Config{}, err
		}
	}
	return config.Load(source)
}

// clusterOf returns the configured cluster, with the flags taking precedence. If the flags name another server, none
// of the configured values is used.
func clusterOf(a *app, flags core.Cluster, cfg config.Config) (c core.Cluster, err error) {
	c = cfg.Settings.Cluster
	if flags.NATS != "" && flags.NATS != c.NATS {
		c = core.Cluster{NATS: flags.NATS}
	}
	if c.NATS == "" {
		return c, core.Invalidf("no NATS server is named: give --nats URL, or set cluster.nats in the configuration")
	}
	c.TrustLocalUsers = c.TrustLocalUsers || flags.TrustLocalUsers
	if flags.Credentials != "" {
		c.Credentials, err = a.absPath(flags.Credentials)
	}
	if flags.CA != "" && err == nil {
		c.CA, err = a.absPath(flags.CA)
	}
	return c, cmp.Or(err, config.CheckCluster(c), config.CheckClusterCredentials(c))
}
