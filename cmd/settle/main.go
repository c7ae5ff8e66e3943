// Command settle shows whether a Kubernetes operator comes to rest.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/settle-harness/settle/cmd/settle/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// A second signal ends settle at once; its watchdogs clean up.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdout, os.Stderr))
}
