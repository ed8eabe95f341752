<BundleInfo name="ChimeraX-deepacc" version="0.1.0" package="deepacc_plugin" customInit="true"
            minSessionVersion="1" maxSessionVersion="1">
  <Author>The deepacc project</Author>
  <Email/>
  <URL/>
  <License>MIT</License>
  <Synopsis>Predicted accuracy and signed distance errors of protein structures</Synopsis>
  <Description>Colours a structure by predicted accuracy, maps the signed error of each distance,
refines a selection and ranks models. The network runs in a Python environment of its own.</Description>

  <Categories>
    <Category name="Structure Analysis"/>
  </Categories>

  <!-- Whatever is listed here is installed into ChimeraX's own Python, so torch is not. -->
  <Dependencies>
    <Dependency name="ChimeraX-Core" version="~=1.7"/>
  </Dependencies>

  <!-- The main package would be looked for in src/ unless it were listed again. -->
  <AdditionalPackages>
    <Package name="deepacc_plugin" folder="plugin"/>
    <Package name="deepacc_plugin.icons" folder="icons"/>
    <Package name="deepacc_core" folder="deepacc_core"/>
  </AdditionalPackages>
  <DataFiles>
    <DataFile>docs/user/commands/deepacc.html</DataFile>
  </DataFiles>
  <DataFiles package="deepacc_plugin.icons">
    <DataFile>*.svg</DataFile>
  </DataFiles>
  <DataFiles package="deepacc_plugin.chimerax">
    <DataFile>*.json</DataFile>
  </DataFiles>

  <Providers manager="toolbar">
    <Provider tab="deepacc" section="Accuracy" name="color" display_name="Colour" icon="color.svg"
              description="Colour by predicted accuracy"/>
    <Provider tab="deepacc" section="Accuracy" name="restore" display_name="Restore" icon="restore.svg"
              description="Restore earlier colours"/>
    <Provider tab="deepacc" section="Accuracy" name="map" display_name="Error map" icon="map.svg"
              description="Show or save the error map"/>
    <Provider tab="deepacc" section="Accuracy" name="worst" display_name="Worst pairs" icon="pairs.svg"
              description="Draw the worst distances"/>
    <Provider tab="deepacc" section="Findings" name="validate" display_name="Validate" icon="validate.svg"
              description="List what is wrong, where and why"/>
    <Provider tab="deepacc" section="Findings" name="previous" display_name="Previous" icon="previous.svg"
              description="Go to the finding before"/>
    <Provider tab="deepacc" section="Findings" name="next" display_name="Next" icon="next.svg"
              description="Go to the next finding"/>
    <Provider tab="deepacc" section="Models" name="refine" display_name="Refine" icon="refine.svg"
              description="Rebuild residues"/>
    <Provider tab="deepacc" section="Models" name="rank" display_name="Rank" icon="rank.svg"
              description="Rank models"/>
  </Providers>

  <Classifiers>
    <PythonClassifier>License :: OSI Approved :: MIT License</PythonClassifier>
    <ChimeraXClassifier>Tool :: deepacc :: Structure Analysis :: Predicted accuracy and error map</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc color :: Structure Analysis :: Colour by predicted accuracy</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc restore :: Structure Analysis :: Restore earlier colours</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc palette :: Structure Analysis :: Choose the colour scale</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc map :: Structure Analysis :: Show or save the error map</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc pair :: Structure Analysis :: Draw one distance</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc worst :: Structure Analysis :: Draw the worst distances</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc compare :: Structure Analysis :: Compare with a reference</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc refine :: Structure Analysis :: Rebuild residues</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc keep :: Structure Analysis :: Keep the refined structure</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc discard :: Structure Analysis :: Delete the refined structure</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc cancel :: Structure Analysis :: Stop the running job</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc rank :: Structure Analysis :: Rank models</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc show :: Structure Analysis :: Show one ranked model</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc export :: Structure Analysis :: Write scores to a file</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc open :: Structure Analysis :: Open a saved prediction</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc live :: Structure Analysis :: Let colours follow edits</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc score :: Structure Analysis :: Update the scores</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc validate :: Structure Analysis :: List what is wrong</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc next :: Structure Analysis :: Go to the next finding</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc previous :: Structure Analysis :: Go to the finding before</ChimeraXClassifier>
    <ChimeraXClassifier>Command :: deepacc alternative :: Structure Analysis :: Show another refined model</ChimeraXClassifier>
  </Classifiers>
</BundleInfo>
