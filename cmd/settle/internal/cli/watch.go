package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/rest"

	"github.com/settle-harness/settle/cmd/settle/internal/live"
	"github.com/settle-harness/settle/cmd/settle/internal/outdir"
	"github.com/settle-harness/settle/harness/observe"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/internal/words"
	"github.com/settle-harness/settle/reports"
)

const (
	// watchListWithin is how long a cluster may take to list everything.
	watchListWithin = 2 * time.Minute
)

// watch is the flags of settle watch.
type watch struct {
	connection *genericclioptions.ConfigFlags
	scope      record.Scope
	length     time.Duration
	config     string
	bounds     boundFlags
	out        output
}

func watchCommand() *cobra.Command {
	w := watch{connection: genericclioptions.NewConfigFlags(false)}
	// There is no discovery cache, and several namespaces can be named.
	w.connection.CacheDir, w.connection.Namespace = nil, nil
	cmd := &cobra.Command{
		Use:   "watch [KIND...|all]",
		Short: "Show what keeps changing in a live cluster, and who changes it",
		Long: "Watch CRDs, the named kinds or all kinds, in the cluster that kubectl would use. It only ever gets, lists\n" +
			"and watches. It ends with a verdict after --for or on Ctrl-C, and writes files only with --for or --out.",
		Example: "  settle watch\n  settle watch deployments configmaps -n my-operator\n  settle watch all --context staging --for 2m",
		RunE:    w.run,
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.DurationVar(&w.length, "for", 0, "end after this long, with a verdict and reports (default: until Ctrl-C)")
	flags.StringSliceVarP(&w.scope.Namespaces, "namespace", "n", nil, "watch namespaced kinds only in these namespaces")
	flags.BoolP("all-namespaces", "A", false, "watch every namespace, which is the default")
	flags.StringVarP(&w.scope.LabelSelector, "selector", "l", "", "watch only objects with these labels, such as app=web")
	flags.StringVar(&w.scope.FieldSelector, "field-selector", "", "watch only objects with these fields, such as metadata.name=web")
	flags.StringVar(&w.config, "config", "", "a profile whose bounds and accept entries apply")
	w.bounds.addFlags(flags)
	flags.Lookup("settle-within").Usage = "the window in which an object's changes are counted (default 1m)"
	flags.Lookup("max-changes").Usage = "the changes allowed to one object in one window (default 6)"
	flags.Lookup("quiet-for").Hidden = true // A watch does not wait for rest.
	w.out.addFlags(flags)
	w.connection.AddFlags(flags)
	cmd.MarkFlagsMutuallyExclusive("namespace", "all-namespaces")
	return cmd
}

func (w *watch) run(cmd *cobra.Command, kinds []string) error {
	options, err := w.options(cmd, kinds)
	if err != nil {
		return err
	}
	config, err := w.connection.ToRESTConfig()
	if err != nil {
		return fmt.Errorf("read the kubeconfig: %w", err)
	}
	w.out.terminal = reports.NewTerminal(cmd.OutOrStdout())
	if w.length > 0 || w.out.dir != "" {
		if err := w.out.open(cmd); err != nil {
			return err
		}
		defer w.out.close()
		if err := w.out.clear(nil); err != nil {
			return err
		}
		options.Trace, options.Header.Baseline = filepath.Join(w.out.dir, outdir.WatchTrace), w.out.baseline.Fingerprints()
	}

	report := newReport(cmd.Name())
	report.Subject = "the cluster at " + serverName(config)
	w.out.terminal.Subject(report.Subject)
	observer, err := startObserver(cmd.Context(), config, options)
	if err != nil {
		return err
	}
	text := "watching " + describeScope(options.Scope)
	observer.Begin(text)
	observer.Append(trace.Event{Step: &trace.Step{Kind: trace.Observe, Text: "the watch began"}})
	w.out.terminal.Note(text)
	aborted := w.follow(cmd.Context(), observer, live.New(cmd.OutOrStdout()))
	observer.Append(trace.Event{End: &trace.End{Settled: aborted == ""}})
	observer.Append(trace.Event{Result: &trace.Result{Aborted: aborted}})
	recording, err := observer.Stop()
	if err != nil {
		report.Error = err.Error()
	}
	addRecording(report, recording, outdir.WatchTrace)
	report.Took = time.Since(report.Started)
	return w.out.finish(report)
}

// options checks the command line, and turns it into what to watch and the rules to judge by.
func (w *watch) options(cmd *cobra.Command, args []string) (observe.Options, error) {
	o := observe.Options{Scope: w.scope, Header: trace.Header{Backend: "existing", Bounds: trace.DefaultBounds(), Strict: w.out.strict}}
	o.Scope.Namespaces = slices.Compact(slices.Sorted(slices.Values(w.scope.Namespaces)))
	o.Scope.Kinds = strings.FieldsFunc(strings.Join(args, ","), func(r rune) bool { return r == ',' })
	switch all := slices.Contains(o.Scope.Kinds, "all"); {
	case cmd.Flags().Changed("for") && w.length <= 0:
		return o, errors.New("--for must be above zero")
	case (w.out.baselinePath != "" || w.out.cucumber) && w.length == 0 && w.out.dir == "":
		return o, errors.New("--baseline and --cucumber need --for or --out")
	case all && len(o.Scope.Kinds) > 1:
		return o, errors.New(`"all" is every kind, so name no other beside it`)
	case all:
		o.Scope.Kinds = nil
	case len(o.Scope.Kinds) == 0:
		o.Scope.Kinds = []string{"customresourcedefinitions.apiextensions.k8s.io"}
	}
	for _, namespace := range o.Scope.Namespaces {
		if len(validation.IsDNS1123Label(namespace)) > 0 {
			return o, fmt.Errorf("--namespace: %q is not the name of a namespace", namespace)
		}
	}
	if _, err := labels.Parse(w.scope.LabelSelector); err != nil {
		return o, fmt.Errorf("--selector: %w", err)
	}
	if _, err := fields.ParseSelector(w.scope.FieldSelector); err != nil {
		return o, fmt.Errorf("--field-selector: %w", err)
	}
	if w.config != "" {
		rules, err := profile.Load(w.config, nil)
		if err != nil {
			return o, err
		}
		o.Header.Bounds, o.Header.Accept = rules.Bounds, rules.Accept
	}
	o.Header.Bounds = w.bounds.over(o.Header.Bounds)
	return o, w.bounds.validate(cmd.Flags())
}

func startObserver(ctx context.Context, config *rest.Config, options observe.Options) (*observe.Observer, error) {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(config.Timeout, watchListWithin))
	defer cancel()
	observer, err := observe.Start(limited, config, options)
	switch {
	case err == nil || errors.Is(err, observe.ErrUnknownKind):
		return observer, err
	case ctx.Err() != nil:
		return nil, &exitError{code: exitInconclusive, cause: errors.New("interrupted before the watch began")}
	}
	return nil, environment(fmt.Errorf("watch %s: %w", serverName(config), err))
}

// follow judges and shows the cluster until the watch is over. It returns why that gives no verdict, or "".
func (w *watch) follow(ctx context.Context, observer *observe.Observer, view *live.View) (aborted string) {
	watching, began := ctx, time.Now()
	if w.length > 0 {
		var cancel context.CancelFunc
		watching, cancel = context.WithTimeout(ctx, w.length)
		defer cancel()
	}
	aborted = observer.Follow(watching, func(state observe.State) { view.Show(state, state.Pending) })
	if watched := time.Since(began); ctx.Err() != nil && watched < w.length {
		return fmt.Sprintf("interrupted after %s of %s", words.Brief(watched), w.length)
	}
	return aborted
}

func describeScope(scope record.Scope) string {
	text := cmp.Or(strings.Join(scope.Kinds, ", "), "all kinds")
	if len(scope.Namespaces) > 0 {
		text += " in " + strings.Join(scope.Namespaces, ", ")
	}
	if selectors := strings.Trim(scope.LabelSelector+","+scope.FieldSelector, ","); selectors != "" {
		text += " with " + selectors
	}
	return text
}

// serverName returns the API server's address without any credentials in it.
func serverName(config *rest.Config) string {
	server, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return "the cluster"
	}
	return server.Host
}
