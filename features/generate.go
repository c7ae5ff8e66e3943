package features

//go:generate go run ./internal/orders
