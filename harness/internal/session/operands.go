package session

import (
	"context"

	"github.com/settle-harness/settle/harness/internal/mocks"
	"github.com/settle-harness/settle/harness/internal/poll"
	"github.com/settle-harness/settle/harness/internal/recording"
	"github.com/settle-harness/settle/harness/trace"
	"github.com/settle-harness/settle/harness/verdict"
)

// prepareOperands makes what stands in for the workloads that the operator talks to.
func (s *Session) prepareOperands(ctx context.Context) error {
	s.Containers.Real = s.Capabilities.RunsPods
	s.onClose(s.mocks.Close)
	return s.mocks.Open(ctx, mocks.Options{
		Profile: s.Profile, Watchdog: s.watchdog, Secrets: s.Secrets, Settle: s.Settle, BuildDir: s.BuildDir, LogDir: s.LogDir,
		Resolve: s.dialled,
	})
}

// resetOperands forgets what an earlier scenario has done to them.
func (s *Session) resetOperands(ctx context.Context) error {
	s.Containers.Reset(s.Profile.Operands.Execs)
	return s.mocks.Restart(ctx)
}

// dialled returns the Service or the Pod that a host stands for, though it was made a moment ago.
func (s *Session) dialled(ctx context.Context, host string) (trace.Ref, bool) {
	_ = poll.Patiently(ctx, s.Watcher.Behind) // If the watcher never catches up, the step says so.
	ref := recording.Ask(s.Recording, func(j *verdict.Judge) trace.Ref { return j.Dialled(host) })
	return ref, ref != trace.Ref{}
}
