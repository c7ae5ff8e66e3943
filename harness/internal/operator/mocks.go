package operator

import (
	"context"
	"strings"
)

// mocksAddress is where an isolated operator finds the mocks' proxy, the same in every cluster.
const mocksAddress = serviceHost + ":16444"

// admitMocks lets an isolated operator reach the mocks' proxy, if there is one.
func (s *sandbox) admitMocks(ctx context.Context) error {
	if s.options.Mocks == "" {
		return nil
	}
	return s.network.admit(ctx, mocksAddress, s.options.Mocks)
}

// proxyVariables returns those that send the operator's HTTP traffic to the mocks' proxy, if there is one.
func (s *sandbox) proxyVariables() (variables []string) {
	address := s.options.Mocks
	if address == "" {
		return nil
	}
	if s.network.pod != nil {
		address = mocksAddress
	}
	for _, variable := range []string{"HTTP_PROXY=http://" + address, "HTTPS_PROXY=http://" + address, "NO_PROXY=127.0.0.1,localhost"} {
		variables = append(variables, variable, strings.ToLower(variable))
	}
	return variables
}
