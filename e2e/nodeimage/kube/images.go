//go:build ignore

package main

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"
)

const (
	containerdEndpoint = "unix:///run/containerd/containerd.sock"
	localImagesSocket  = "/run/local-images.sock"
)

// localImages is the kubelet's image service. It passes everything to containerd except pulls,
// which it answers from the images that the node already has.
type localImages struct {
	cri.UnimplementedImageServiceServer
	containerd cri.ImageServiceClient
}

func serveLocalImages() error {
	conn, err := grpc.NewClient(containerdEndpoint, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := os.Remove(localImagesSocket); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	listener, err := net.Listen("unix", localImagesSocket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	cri.RegisterImageServiceServer(server, localImages{containerd: cri.NewImageServiceClient(conn)})
	return server.Serve(listener)
}

// PullImage succeeds for an image that is present, so that a pull policy of Always works too.
func (l localImages) PullImage(ctx context.Context, r *cri.PullImageRequest) (*cri.PullImageResponse, error) {
	found, err := l.containerd.ImageStatus(ctx, &cri.ImageStatusRequest{Image: r.GetImage()})
	if err != nil {
		return nil, err
	}
	if found.GetImage() == nil {
		return nil, status.Errorf(codes.NotFound, "this node never pulls: load %s into it first", r.GetImage().GetImage())
	}
	return &cri.PullImageResponse{ImageRef: found.GetImage().GetId()}, nil
}

func (l localImages) ListImages(ctx context.Context, r *cri.ListImagesRequest) (*cri.ListImagesResponse, error) {
	return l.containerd.ListImages(ctx, r)
}

func (l localImages) ImageStatus(ctx context.Context, r *cri.ImageStatusRequest) (*cri.ImageStatusResponse, error) {
	return l.containerd.ImageStatus(ctx, r)
}

func (l localImages) RemoveImage(ctx context.Context, r *cri.RemoveImageRequest) (*cri.RemoveImageResponse, error) {
	return l.containerd.RemoveImage(ctx, r)
}

func (l localImages) ImageFsInfo(ctx context.Context, r *cri.ImageFsInfoRequest) (*cri.ImageFsInfoResponse, error) {
	return l.containerd.ImageFsInfo(ctx, r)
}
