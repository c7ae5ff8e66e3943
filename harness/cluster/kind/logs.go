package kind

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	logsTimeout = time.Minute

	// archiveLogs packs the logs of the pods and the daemons, which kind's stock image keeps in its journal.
	// tar's status 1 means only that a log grew while it was read.
	archiveLogs = `cd /var/log && mkdir -p node pods || exit
if command -v journalctl >/dev/null; then journalctl --no-pager >node/journal.log; fi
tar -cf - node pods || [ $? -eq 1 ]`

	tailDaemonLogs = `tail -n 20 /var/log/node/*.log 2>/dev/null || journalctl --no-pager -n 60`
)

// ExportLogs writes each node's console, daemon and pod logs to a folder named after it under dir.
// It copies no configuration, and masks tokens, keys and URL passwords in the logs.
// What it can read is written even when it returns an error.
func (c *Cluster) ExportLogs(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), logsTimeout)
	defer cancel()
	var errs []error
	for _, node := range c.nodes {
		if err := c.engine.exportNodeLogs(ctx, node.String(), filepath.Join(dir, node.String())); err != nil {
			errs = append(errs, fmt.Errorf("export the logs of %s: %w", node, err))
		}
	}
	return errors.Join(errs...)
}

func (e Engine) exportNodeLogs(ctx context.Context, node, dir string) error {
	console, err := e.run(ctx, "logs", node)
	if err != nil {
		return err
	}
	if err := writeLog(filepath.Join(dir, "console.log"), console); err != nil {
		return err
	}
	archive, err := e.run(ctx, "exec", node, "sh", "-c", archiveLogs)
	return errors.Join(err, unpackLogs(strings.NewReader(archive), dir))
}

func unpackLogs(archive io.Reader, dir string) error {
	files := tar.NewReader(archive)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		// Rotated logs are compressed, so they could not be masked.
		if header.Typeflag != tar.TypeReg || !filepath.IsLocal(header.Name) || filepath.Ext(header.Name) != ".log" {
			continue
		}
		text, err := io.ReadAll(files)
		if err != nil {
			return err
		}
		if err := writeLog(filepath.Join(dir, header.Name), string(text)); err != nil {
			return err
		}
	}
}

func writeLog(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(redact(text)), 0o644)
}

// logBootFailure shows the last words of a node that is about to be removed.
func (c *Cluster) logBootFailure(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, logsTimeout)
	defer cancel()
	node := c.name + "-control-plane"
	for _, args := range [][]string{{"logs", "--tail=20", node}, {"exec", node, "sh", "-c", tailDaemonLogs}} {
		if text, err := c.engine.run(ctx, args...); err == nil {
			c.log.Info(text)
		}
	}
}
