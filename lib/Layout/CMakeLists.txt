tile_add_room(TileLayout SOURCES Blocked.cpp Exchange.cpp Layout.cpp SharedLayout.cpp)
