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

// buildVersion returns the release's version, or else the version that Go recorded in the binary.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return cmp.Or(info.Main.Version, "(devel)")
	}
	return version
}

// rootCommand returns the tree of commands, in the order in which help lists them.
func rootCommand(a *app) *cobra.Command {
	root := uiCommand(a)
	root.Version = buildVersion()
	root.SetVersionTemplate("muster {{.Version}}\n")
	root.PersistentFlags().StringVarP(&a.dir, "directory", "C", "", "act as if started in `DIR`")
	root.PersistentFlags().StringVar(&a.config, "config", "", "use this `FILE` in place of the repository's muster.yaml")
	must(root.MarkPersistentFlagDirname("directory"))

	addGroup(root, "Start with these",
		demoCommand(a),
		chatCommand(a),
		runCommand(a),
		statusCommand(a),
		inboxCommand(a),
		diffCommand(a),
		applyCommand(a),
		prCommand(a),
	)
	addGroup(root, "Steer a run",
		answerCommand(a),
		askCommand(a),
		sendCommand(a),
		submitCommand(a),
		waitCommand(a),
		pauseCommand(a),
		resumeCommand(a),
		moveCommand(a),
		cancelCommand(a),
		toolCommand(a),
	)
	addGroup(root, "Work on a result",
		tryCommand(a),
		reviseCommand(a),
		renameCommand(a),
		artifactCommand(a),
		forkCommand(a),
	)
	addGroup(root, "Look back",
		runsCommand(a),
		statsCommand(a),
		logCommand(a),
		transcriptCommand(a),
		replayCommand(a),
		exportCommand(a),
	)
	addGroup(root, "Set up and maintain",
		providersCommand(a),
		doctorCommand(a),
		initCommand(a),
		trustCommand(a),
		sandboxCommand(a),
		skillCommand(a),
		gcCommand(a),
		daemonCommand(a),
	)
	addGroup(root, "Use other machines",
		workerCommand(a),
		workersCommand(a),
		a2aCommand(a),
	)
	root.SetHelpCommandGroupID("Set up and maintain")
	root.SetCompletionCommandGroupID("Set up and maintain")
	root.AddCommand(mcpCommand(a), scriptedAgentCommand(a))
	return root
}

// refuseUnknownWords makes cobra's help and completion commands fail on an unknown argument. By default they would
// print help and succeed.
func refuseUnknownWords(root *cobra.Command, args []string) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd(args...)
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				found, unknownWords, err := root.Find(args)
				return cmp.Or(err, cobra.NoArgs(found, unknownWords))
			}
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() } // Without RunE, no argument is checked.
		}
	}
}

// The help lists the commands in the order in which they were added.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds commands under a title in the help. It also turns off the shell's completion of file names, except for
// flags that take a file.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		if cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		disableFileCompletion(cmd)
		root.AddCommand(cmd)
	}
}

// between checks that a command has from minArgs to maxArgs arguments. It also refuses an empty RUN.
func between(minArgs, maxArgs int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < minArgs:
			return core.Invalidf("too few arguments; the usage is %s", cmd.UseLine())
		case len(args) > 0 && args[0] == "" && strings.Contains(cmd.Use, "RUN"):
			// An empty RUN is most likely an unset variable in a script, so it must not mean the newest run.
			return core.Invalidf("the first argument is empty; the usage is %s", cmd.UseLine())
		case len(args) > maxArgs:
			return core.Invalidf(
				"%q is one argument too many; put a text in quotes. The usage is %s",
				args[maxArgs],
				cmd.UseLine(),
			)
		}
		return nil
	}
}

// missingFlag returns an error for a required flag that is missing. Unlike cobra's own, it says what the flag takes.
func missingFlag(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if _, required := f.Annotations[cobra.BashCompOneRequiredFlag]; required && !f.Changed {
			_, usage := pflag.UnquoteUsage(f)
			err = core.Invalidf("--%s is missing; it takes %s", f.Name, usage)
		}
	})
	return err
}

// must panics on an error that only a misspelled flag name in this package can cause.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
