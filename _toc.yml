format: jb-book
root: book/index
parts:
  - caption: The paper
    numbered: 1
    chapters:
      - file: book/dns
      - file: book/bernstein
      - file: book/training
      - file: book/dispersion
      - file: book/validation
  - caption: Beyond the paper
    numbered: 1
    chapters:
      - file: book/tuning
      - file: book/measurements
      - file: book/inside
      - file: book/irregular
      - file: book/laminates
      - file: book/fracture
  - caption: Two and three dimensions
    numbered: 1
    chapters:
      - file: book/unit_cells
      - file: book/composite_waves
  - caption: Use it
    numbered: 1
    chapters:
      - file: book/your_material
      - file: book/your_microstructure
  - caption: Reference
    chapters:
      - file: book/glossary
      - file: book/notation
      - file: book/departures
      - file: book/formats
      - file: book/speed
      - file: book/api
      - file: book/references
