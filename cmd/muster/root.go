package main

import (
	"cmp"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/runtime/core"
)

// version is set by a release build, with -ldflags "-X main.version=…".
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return version
}

// root is the tree of commands, in the order that help lists them.
func (a *app) root() *cobra.Command {
	root := a.uiCommand()
	root.Version = buildVersion()
	root.SetVersionTemplate("muster {{.Version}}\n")
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "act as if started in `DIR`")
	root.PersistentFlags().StringVar(&a.config, "config", "", "use this `FILE` in place of the repository's muster.yaml")
	must(root.MarkPersistentFlagDirname("directory"))

	addGroup(root, "Start",
		a.demoCommand(),
		a.runCommand(),
		a.reviseCommand(),
		a.forkCommand(),
	)
	addGroup(root, "Follow and steer",
		a.waitCommand(),
		a.runsCommand(),
		a.statusCommand(),
		a.inboxCommand(),
		a.answerCommand(),
		a.sendCommand(),
		a.pauseCommand(),
		a.resumeCommand(),
		a.cancelCommand(),
		a.toolCommand(),
	)
	addGroup(root, "Take the result",
		a.diffCommand(),
		a.artifactCommand(),
		a.applyCommand(),
	)
	addGroup(root, "Look back",
		a.statsCommand(),
		a.logCommand(),
		a.transcriptCommand(),
		a.replayCommand(),
		a.exportCommand(),
	)
	addGroup(root, "Set up and maintain",
		a.initCommand(),
		a.trustCommand(),
		a.doctorCommand(),
		a.skillCommand(),
		a.gcCommand(),
		a.daemonCommand(),
		a.a2aCommand(),
		a.workerCommand(),
		a.workersCommand(),
	)
	root.AddCommand(a.mcpCommand(), a.scriptedAgentCommand())
	return root
}

// refuseUnknownWords is for cobra's own commands, which would print help and succeed.
func refuseUnknownWords(root *cobra.Command, args []string) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				found, rest, err := root.Find(args)
				return cmp.Or(err, cobra.NoArgs(found, rest))
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // only then are its arguments checked
		}
	}
}

func init() { cobra.EnableCommandSorting = false }

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		offerNoStrayFiles(cmd)
		root.AddCommand(cmd)
	}
}

// between accepts from least to most arguments.
func between(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return core.Invalidf("too few arguments; the usage is %s", cmd.UseLine())
		case len(args) > 0 && args[0] == "" && strings.Contains(cmd.Use, "RUN"):
			// It is most likely a script's unset variable, and must not mean the newest run.
			return core.Invalidf("the first argument is empty; the usage is %s", cmd.UseLine())
		case len(args) > most:
			return core.Invalidf("%q is one argument too many; put a text in quotes. The usage is %s", args[most], cmd.UseLine())
		}
		return nil
	}
}

// missingFlag says what a required flag takes, which cobra's own refusal does not.
func missingFlag(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, required := f.Annotations[cobra.BashCompOneRequiredFlag]; required && !f.Changed {
			_, usage := pflag.UnquoteUsage(f)
			err = core.Invalidf("--%s is missing; it takes %s", f.Name, usage)
		}
	})
	return err
}

// must is for errors that only a misspelled flag name can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
