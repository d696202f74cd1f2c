model: {encoding: six_channel}
