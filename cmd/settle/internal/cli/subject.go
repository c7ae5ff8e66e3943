package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/settle-harness/settle/cmd/settle/internal/scaffold"
	"github.com/settle-harness/settle/harness"
	"github.com/settle-harness/settle/harness/cluster"
	"github.com/settle-harness/settle/harness/profile"
	"github.com/settle-harness/settle/harness/record"
	"github.com/settle-harness/settle/reports"
)

const defaultProfile = "settle.yaml"

// subject is what run and explore have in common: an operator, a cluster and a way to run.
type subject struct {
	output

	config           string
	variables        []string
	reference        referenceFlags
	cluster          cluster.Options
	bounds           boundFlags
	shardText        string
	parallel, repeat int
	seed             int64
	failFast         bool

	profile      *profile.Profile
	capabilities cluster.Capabilities
	shard        reports.Shard
	secrets      *record.Secrets
}

func (s *subject) addFlags(flags *pflag.FlagSet) {
	s.output.addFlags(flags)
	s.bounds.addFlags(flags)
	s.reference.addFlags(flags)
	flags.StringVar(&s.config, "config", "", "the profile (default settle.yaml)")
	flags.StringArrayVar(&s.variables, "set", nil, "give a variable of the profile a value, as NAME=VALUE; NAME alone takes it from the environment")
	flags.StringVar((*string)(&s.cluster.Backend), "backend", string(cluster.Envtest), "envtest, kind or existing")
	flags.StringVar(&s.cluster.Context, "context", "", "the kubeconfig context for --backend existing")
	flags.StringVar(&s.cluster.KindName, "kind-name", "", "the kind cluster to reuse, or to create under that name")
	flags.StringVar(&s.cluster.KindImage, "kind-image", "", "the node image of a new kind cluster")
	flags.StringVar(&s.cluster.WebhookHost, "webhook-host", "", "the address at which the API server reaches this machine")
	flags.BoolVar(&s.cluster.Keep, "keep", false, "leave the cluster as the last scenario left it; envtest then runs until Ctrl-C")
	flags.StringVar(&s.shardText, "shard", "", "run part I of N, as I/N, counting from 1")
	flags.IntVar(&s.parallel, "parallel", 0, "the number of clusters (default: what this machine can bear if the operator has a private network on envtest, or else 1)")
	flags.IntVar(&s.repeat, "repeat", 1, "run everything so many times, and report what is flaky")
	flags.Int64Var(&s.seed, "seed", 0, "choose another tour, or shuffle written scenarios")
	flags.BoolVar(&s.failFast, "fail-fast", false, "stop after the first scenario that fails")
}

// load checks the flags and reads the profile. The returned function removes what it wrote.
func (s *subject) load(flags *pflag.FlagSet) (cleanup func(), err error) {
	cleanup, s.secrets = func() {}, record.NewSecrets()
	if err := errors.Join(s.cluster.Validate(), s.bounds.validate(flags), s.parseShard()); err != nil {
		return cleanup, err
	}
	if s.repeat < 1 || flags.Changed("parallel") && s.parallel < 1 {
		return cleanup, errors.New("--repeat and --parallel must be at least 1")
	}
	if err := s.chooseProfile(flags); err != nil {
		return cleanup, err
	}
	path, variables := s.config, map[string]string{}
	if s.config == "" {
		variables, err = s.reference.variables()
		if err != nil {
			return cleanup, err
		}
		scratch, err := harness.Scratch()
		if err != nil {
			return cleanup, environment(err)
		}
		cleanup = scratch.Close
		path, err = s.reference.extract(scratch.Dir)
		if err != nil {
			return cleanup, environment(err)
		}
	}
	for _, assignment := range s.variables {
		name, value, err := parseVariable(assignment)
		if err != nil {
			return cleanup, err
		}
		variables[name] = value
	}
	s.profile, err = profile.Load(path, variables)
	if err != nil {
		return cleanup, err
	}
	s.profile.Bounds = s.bounds.over(s.profile.Bounds)
	s.capabilities, err = harness.Capabilities(s.profile, s.cluster)
	if err != nil {
		return cleanup, err
	}
	return cleanup, s.chooseParallel()
}

// chooseProfile sets config to the profile to use. It leaves it empty for the reference operator,
// unless the user may well mean an operator of their own.
func (s *subject) chooseProfile(flags *pflag.FlagSet) error {
	if flags.Changed("config") && s.config == "" {
		return errors.New("--config is empty: name a profile")
	}
	if flags.Changed("reference") {
		if s.config != "" {
			return errors.New("--reference and --config each name an operator to test: give one of them")
		}
		return s.reference.validate()
	}
	if _, err := os.Lstat(defaultProfile); s.config == "" && !errors.Is(err, os.ErrNotExist) {
		s.config = defaultProfile
	}
	switch {
	case s.config != "" && s.reference.altered():
		return fmt.Errorf("--fault, --manifests and --unmerged are for the reference operator, but the profile is %s: to test the reference operator, use --reference platform", s.config)
	case s.config != "" || s.reference.altered():
		return nil
	}
	if err := scaffold.CheckNoOperator("."); err != nil {
		return fmt.Errorf("%w\nto test settle's reference operator instead, add --reference platform", err)
	}
	return nil
}

// describe names the operator under test. It leaves out the command's arguments, which may hold credentials.
func (s *subject) describe() string {
	if s.config == "" {
		return s.reference.describe()
	}
	operator := s.profile.Operator
	if operator.Deploy != nil {
		return fmt.Sprintf("the operator in %s (Deployment %s)", s.config, operator.Deploy.Deployment)
	}
	program := operator.Command[0]
	if end := strings.IndexAny(program, "=:"); end >= 0 { // A whole command line was given as the program.
		program = program[:end]
	}
	program, _, _ = strings.Cut(filepath.Base(program), " ")
	return fmt.Sprintf("the operator in %s (%s)", s.config, program)
}

// openOutput takes the output folder, and clears it for a run of the features among inputs.
func (s *subject) openOutput(cmd *cobra.Command, inputs []string) error {
	var processes []string
	for _, process := range s.profile.Operator.Processes {
		processes = append(processes, process.Name)
	}
	if err := s.open(cmd, processes...); err != nil {
		return err
	}
	if err := s.clear(inputs); err != nil {
		s.close()
		return err
	}
	return nil
}

func (s *subject) parseShard() error {
	if s.shardText == "" {
		s.shard = reports.Shard{Index: 1, Count: 1}
		return nil
	}
	_, err := fmt.Sscanf(s.shardText+"\n", "%d/%d\n", &s.shard.Index, &s.shard.Count)
	if err != nil || s.shard.Index < 1 || s.shard.Index > s.shard.Count {
		return fmt.Errorf("--shard %s: expected I/N with I from 1 to N", s.shardText)
	}
	return nil
}

func (s *subject) chooseParallel() error {
	const mostByDefault = 4
	plainReference := s.config == "" && len(s.reference.Manifests) == 0
	switch {
	case s.parallel > 1 && !s.capabilities.Multiple:
		return errors.New("--parallel needs a cluster for each scenario, but one cluster is named")
	case harness.OneAtATime(s.profile):
		s.parallel = 1
	case s.parallel == 0 && plainReference && s.cluster.Backend == cluster.Envtest && !s.cluster.Keep:
		s.parallel = min(runtime.GOMAXPROCS(0)+1, mostByDefault) // Each cluster spends part of its time waiting.
	case s.parallel == 0 && harness.Isolated(s.profile) && s.cluster.Backend == cluster.Envtest && !s.cluster.Keep:
		s.parallel = bearable()
	case s.parallel == 0:
		s.parallel = 1
	}
	return nil
}

// begin says what is tested, and returns the report to fill. Work names all that every shard together will do.
func (s *subject) begin(cmd *cobra.Command, work []string) *reports.Report {
	report := newReport(cmd.Name())
	report.Backend, report.Profile, report.Seed = string(s.cluster.Backend), s.config, s.seed
	report.Bounds, report.Accept = s.profile.Bounds, s.profile.Accept
	if s.shard.Count > 1 {
		report.Shard = s.shard
		report.Shard.Plan = fmt.Sprintf("%016x", xxhash.Sum64String(fmt.Sprint(cmd.Name(), s.reference.Faults, work)))
	}
	report.RerunFlags = rerunFlags(cmd.Flags(), s.secrets)
	report.Subject = s.secrets.Scrub(s.describe())
	s.terminal.Subject(report.Subject)
	return report
}
