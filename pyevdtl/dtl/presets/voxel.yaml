model: {encoding: voxel}
