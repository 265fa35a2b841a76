weir: 1
name: try-tiny
source: {plugin: files, url: people.csv}
target: {plugin: tiny, path: out.json}
defaults: {key: id, history: true}
