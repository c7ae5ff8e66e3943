package proc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"time"

	"github.com/settle-harness/settle/harness/internal/poll"
)

// Port is a TCP port that no other settle on this machine will use until it is released.
//
// The claim is a UDP socket of the same number: it leaves the TCP port to a child process, lasts
// through that child's restarts, and ends with settle.
type Port struct {
	Number int

	claim net.PacketConn
}

// Address returns the port's loopback address.
func (p *Port) Address() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(p.Number)) }

// Release gives the port up.
func (p *Port) Release() { _ = p.claim.Close() }

var errClaimed = errors.New("another settle is using it")

func claim(ctx context.Context, number int) (*Port, error) {
	var config net.ListenConfig
	p := &Port{Number: number}
	var err error
	if p.claim, err = config.ListenPacket(ctx, "udp", p.Address()); err != nil {
		return nil, errClaimed
	}
	listener, err := config.Listen(ctx, "tcp", p.Address())
	if err != nil {
		p.Release()
		return nil, err
	}
	return p, listener.Close()
}

// FreePort claims any free port. It stays below the range of outgoing connections, which could
// otherwise take the port while the child is not listening.
func FreePort(ctx context.Context) (port *Port, err error) {
	const lowest, span, tries = 20000, 12000, 100
	for range tries {
		if port, err = claim(ctx, lowest+rand.IntN(span)); err == nil {
			return port, nil
		}
	}
	return nil, fmt.Errorf("find a free port: %w", err)
}

// FixedPort claims one port, waiting its turn while another settle has it.
func FixedPort(ctx context.Context, number int) (*Port, error) {
	for {
		port, err := claim(ctx, number)
		if err == nil {
			return port, nil
		}
		if !errors.Is(err, errClaimed) || poll.Sleep(ctx, 100*time.Millisecond) != nil {
			return nil, fmt.Errorf("the operator needs port %d: %w", number, err)
		}
	}
}
