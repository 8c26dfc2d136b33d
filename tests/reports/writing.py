from aftermap.reports.exports.geopackage import layers_of, write_layers


def write_geopackage(path, scene):
    write_layers(path, layers_of(scene, None), scene.footprint)
