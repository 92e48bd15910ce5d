package cluster_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/acp/scripted"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/daemon"
)

// programs are what the test binary can act as, when it is run as `BINARY NAME ARGUMENT`. Each runs as a process of its
// own, so that a test can kill it.
var programs = map[string]func(ctx context.Context, arg string) error{
	"agent": func(_ context.Context, file string) error {
		signal.Reset() // An agent must die of SIGTERM, which TestMain catches for the other programs.
		script, err := scripted.Load(file)
		if err != nil {
			return err
		}
		return scripted.Serve(context.Background(), script, os.Stdin, os.Stdout)
	},
	"worker": func(ctx context.Context, configJSON string) error {
		var config cluster.WorkerConfig
		if err := json.Unmarshal([]byte(configJSON), &config); err != nil {
			return err
		}
		config.Env = os.Environ()
		return cluster.Serve(ctx, config, func(cluster.Member) { fmt.Println("ready") })
	},
	"daemon": func(ctx context.Context, paths string) error {
		var p api.Paths
		if err := json.Unmarshal([]byte(paths), &p); err != nil {
			return err
		}
		return daemon.Serve(ctx, p, "test", func(error) { fmt.Println("ready") })
	},
}

func TestMain(m *testing.M) {
	if len(os.Args) != 3 || programs[os.Args[1]] == nil {
		// These tests mostly wait for heartbeats and leases, so more of them can run at once than there are processors.
		_ = flag.Set("test.parallel", "6") // The value is valid.
		os.Exit(m.Run())
	}
	if lease, err := time.ParseDuration(os.Getenv("LEASE")); err == nil {
		cluster.SetLeaseTime(lease)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	err := programs[os.Args[1]](ctx, os.Args[2])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
